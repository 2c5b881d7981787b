---
- name: Run discover from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.discover
