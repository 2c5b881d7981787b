---
- name: Run rotate from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.rotate
