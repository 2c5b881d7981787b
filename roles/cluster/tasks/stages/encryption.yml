---
- name: Refill the members whose encryption changes
  operatorless.mongodb.encryption:
    lock: "{{ cluster_plan.lock }}"
