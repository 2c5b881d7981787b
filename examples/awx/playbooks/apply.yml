---
- name: Run apply from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.apply
