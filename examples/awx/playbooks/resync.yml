---
- name: Run resync from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.resync
