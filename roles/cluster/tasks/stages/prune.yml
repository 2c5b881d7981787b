---
- name: Delete what is no longer used
  operatorless.mongodb.cluster_prune:
    lock: "{{ cluster_plan.lock }}"
