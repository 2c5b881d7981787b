---
- name: Deploy only the replica sets
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
    rolespec_validate: false
  vars:
    cluster_parts: [replsets, users]
