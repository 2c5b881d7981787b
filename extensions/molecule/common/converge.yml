---
- name: Deploy
  ansible.builtin.import_playbook: operatorless.mongodb.deploy
