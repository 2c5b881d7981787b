---
- name: Write the hooks of {{ cluster_stage.part }}
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs[cluster_stage.part].hooks }}"
    lock: "{{ cluster_plan.lock }}"
