---
- name: Write the backup hook
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs.backup.hooks }}"
    lock: "{{ cluster_plan.lock }}"
