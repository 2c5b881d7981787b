---
- name: Read the inventory
  ansible.builtin.import_playbook: plays/inventory.yml

- name: Adopt running MongoDB clusters
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  # Under host_pinned, Ansible names a task only once it has ended, which a single cluster is spared.
  strategy: "{{ 'host_pinned' if ansible_play_hosts_all | length > 1 else 'linear' }}"
  serial: "{{ query('operatorless.mongodb.serial', 'mongodb') }}"
  vars:
    ansible_pipelining: true
  tasks:
    - name: Stop if there is no cluster, or one of an earlier batch failed
      ansible.builtin.import_tasks: tasks/halt.yml

    - name: Take the cluster, hand it back, or finish
      operatorless.mongodb.adopt:
        source: "{{ mongodb_adopt_from | default(omit) }}"
        step: "{{ mongodb_adopt_step | default(omit) }}"
        confirm: "{{ mongodb_confirm | default(omit) }}"
      register: adopt_result

    - name: Make it as the inventory says
      when: adopt_result.deploy | default(false)
      block:
        - name: Deploy the cluster
          ansible.builtin.include_role:
            name: operatorless.mongodb.cluster
            rolespec_validate: false
      rescue:
        - name: Say how to go on
          ansible.builtin.fail:
            msg: >-
              The cluster has been taken, but its deploy failed. Mend the cause above and run this again,
              or hand the cluster back with mongodb_adopt_step=back.
