---
- name: Stop the members of a paused cluster
  operatorless.mongodb.members:
    lock: "{{ cluster_plan.lock }}"
