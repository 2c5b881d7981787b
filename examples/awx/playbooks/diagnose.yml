---
- name: Run diagnose from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.diagnose
