---
- name: Raise the feature compatibility version
  operatorless.mongodb.feature_compatibility:
    lock: "{{ cluster_plan.lock }}"
