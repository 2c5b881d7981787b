---
- name: Read the inventory
  ansible.builtin.import_playbook: plays/inventory.yml

- name: Deploy MongoDB clusters
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  # Under host_pinned, Ansible names a task only once it has ended, which a single cluster is spared.
  strategy: "{{ 'host_pinned' if ansible_play_hosts_all | length > 1 else 'linear' }}"
  serial: "{{ query('operatorless.mongodb.serial', 'mongodb') }}"
  vars:
    operatorless_tags: "{{ ansible_run_tags | operatorless.mongodb.tagged_parts(ansible_skip_tags) }}"
    ansible_pipelining: true
  tasks:
    - name: Deploy the parts that were asked for
      # If it had the tags of all parts, --skip-tags users would skip everything.
      # They are not on the play, because ansible-core 2.18 cannot expand a list there.
      tags: ["{{ operatorless_tags.parts }}"]
      block:
        - name: Stop if there is no cluster, or one of an earlier batch failed
          ansible.builtin.import_tasks: tasks/halt.yml

        - name: Deploy the cluster
          ansible.builtin.import_role:
            name: operatorless.mongodb.cluster
            # The role's argument spec is documentation, and checking it would cost every run a task.
            rolespec_validate: false

    - name: See that a part was deployed
      ansible.builtin.fail:
        msg: "{{ operatorless_tags.refusal }}"
      when: cluster_plan is not defined and operatorless_tags.refusal != ''
      # Even a task that is skipped costs a process for each cluster.
      tags: ["{{ 'always' if operatorless_tags.refusal else 'never' }}"]
