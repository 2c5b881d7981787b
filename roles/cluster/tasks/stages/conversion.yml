---
- name: Make the replica set the first shard
  operatorless.mongodb.conversion:
    lock: "{{ cluster_plan.lock }}"
