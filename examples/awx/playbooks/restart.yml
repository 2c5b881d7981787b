---
- name: Run restart from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.restart
