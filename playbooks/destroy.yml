---
- name: Read the inventory
  ansible.builtin.import_playbook: plays/inventory.yml

- name: Destroy MongoDB clusters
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

    - name: Remove the cluster
      operatorless.mongodb.destroy:
        volumes: "{{ mongodb_destroy_volumes | default(omit) }}"
        confirm: "{{ mongodb_confirm | default(omit) }}"
