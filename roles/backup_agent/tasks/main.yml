---
- name: Deploy only what backups need
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
    rolespec_validate: false
  vars:
    cluster_parts: [replsets, config_server, users, backup]
