---
- name: Finish the rotations that are under way
  operatorless.mongodb.rotation:
    lock: "{{ cluster_plan.lock }}"
