---
- name: Write the StatefulSets of {{ cluster_stage.part }}
  operatorless.mongodb.statefulset:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    statefulsets: "{{ cluster_plan.inputs[cluster_stage.part].statefulsets }}"
    lock: "{{ cluster_plan.lock }}"
