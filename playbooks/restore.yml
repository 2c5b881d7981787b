---
- name: Read the inventory
  ansible.builtin.import_playbook: plays/inventory.yml

- name: Restore MongoDB clusters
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

    - name: Replace the data with a backup
      operatorless.mongodb.restore:
        name: "{{ mongodb_restore_from | default(omit) }}"
        time: "{{ mongodb_restore_time | default(omit) }}"
        source: "{{ mongodb_restore_source | default(omit) }}"
        namespaces: "{{ mongodb_restore_namespaces | default(omit) }}"
        new_name: "{{ mongodb_restore_as | default(omit) }}"
        users: "{{ mongodb_restore_users | default(omit) }}"
        skip: "{{ mongodb_restore_skip | default(omit) }}"
        confirm: "{{ mongodb_confirm | default(omit) }}"
