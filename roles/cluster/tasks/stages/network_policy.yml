---
- name: Say who may connect
  operatorless.mongodb.network_policy:
    lock: "{{ cluster_plan.lock }}"
