---
- name: Prepare to join
  operatorless.mongodb.join:
    lock: "{{ cluster_plan.lock }}"
