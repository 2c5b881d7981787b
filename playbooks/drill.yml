---
- name: Read the inventory
  ansible.builtin.import_playbook: plays/inventory.yml

- name: Prove MongoDB backups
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

    - name: Drill, and pass the result on even if it is a failure
      block:
        - name: Restore a backup into a throwaway cluster, and check it
          operatorless.mongodb.drill:
            name: "{{ mongodb_restore_from | default(omit) }}"
            time: "{{ mongodb_restore_time | default(omit) }}"
            source: "{{ mongodb_restore_source | default(omit) }}"
          register: drill_result
      always:
        - name: Pass the result on to later jobs
          ansible.builtin.set_stats:
            data:
              mongodb_drills: "{{ {inventory_hostname: drill_result.drill | default(none)} }}"
