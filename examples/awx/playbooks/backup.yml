---
- name: Run backup from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.backup
