---
- name: Add and remove shards
  operatorless.mongodb.shards:
    mended: "{{ cluster_plan.inputs.shards.mended }}"
    lock: "{{ cluster_plan.lock }}"
