---
- name: Run drill from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.drill
