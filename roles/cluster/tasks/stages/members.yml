---
- name: Bring up the members of {{ cluster_stage.part }}
  operatorless.mongodb.members:
    parts: ["{{ cluster_stage.part }}"]
    lock: "{{ cluster_plan.lock }}"
