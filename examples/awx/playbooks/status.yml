---
- name: Run status from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.status
