---
- name: Run adopt from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.adopt
