---
- name: Grow the claims, and then their templates
  operatorless.mongodb.pvc_expansion:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    volumes: "{{ cluster_plan.inputs.storage.volumes }}"
    timeout: "{{ cluster_plan.timeout }}"
    lock: "{{ cluster_plan.lock }}"
  register: cluster_growth
