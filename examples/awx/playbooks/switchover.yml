---
- name: Run switchover from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.switchover
