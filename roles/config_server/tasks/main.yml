---
- name: Deploy only the config servers
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
    rolespec_validate: false
  vars:
    cluster_parts: [config_server, users]
