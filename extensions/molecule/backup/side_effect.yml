---
- name: Take a backup
  ansible.builtin.import_playbook: operatorless.mongodb.backup

- name: Go back to before a user was added
  hosts: mongodb
  connection: local
  gather_facts: false
  vars:
    mongodb_users:
      - {name: later, roles: [read]}
  tasks:
    - name: Add a user that the backup lacks
      operatorless.mongodb.users:

    - name: Restore the backup
      operatorless.mongodb.restore:
        name: latest
        confirm: kept
      register: restored

    - name: Check that the restore took the user away, and that the run then made it again
      ansible.builtin.assert:
        that: "'create user later on kept-rs0' in restored.steps"
        fail_msg: "The steps were: {{ restored.steps }}"
