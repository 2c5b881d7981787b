---
- name: Add and remove shards
  operatorless.mongodb.shards:
    lock: "{{ cluster_plan.lock }}"
