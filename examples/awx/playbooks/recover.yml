---
- name: Run recover from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.recover
