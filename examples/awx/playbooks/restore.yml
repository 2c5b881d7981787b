---
- name: Run restore from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.restore
