---
- name: Run the add-ons
  operatorless.mongodb.revision:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    workloads: "{{ cluster_plan.inputs.addons.workloads }}"
    prune: "{{ cluster_plan.inputs.addons.prune }}"
    timeout: "{{ cluster_plan.timeout }}"
    lock: "{{ cluster_plan.lock }}"
