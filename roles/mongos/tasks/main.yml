---
- name: Deploy only the routers
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
    rolespec_validate: false
  vars:
    cluster_parts: [mongos, users, shards]
