---
- name: Pause the balancer
  operatorless.mongodb.balancer:
    state: paused
    lock: "{{ cluster_plan.lock }}"
