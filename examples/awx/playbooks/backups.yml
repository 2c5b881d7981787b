---
- name: Run backups from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.backups
