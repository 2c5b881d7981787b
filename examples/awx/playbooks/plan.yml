---
- name: Run plan from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.plan
