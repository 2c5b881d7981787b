---
- name: Deploy with smaller volumes
  ansible.builtin.import_playbook: operatorless.mongodb.deploy
  vars:
    earlier_size: 1Gi
