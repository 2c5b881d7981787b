---
- name: Put the balancer back
  operatorless.mongodb.balancer:
    state: restored
    lock: "{{ cluster_plan.lock }}"
