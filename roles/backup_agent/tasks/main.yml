---
# The cluster role plans and locks, and comes back to prepare.yml and apply.yml if there is work.
- name: Deploy only what backups need
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
    rolespec_validate: false
  vars:
    cluster_parts: [replsets, config_server, users, backup]
