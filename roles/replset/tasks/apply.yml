---
- name: Write the hooks
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs.replsets.hooks }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'replsets_hooks' in cluster_plan.todo"

- name: Write the StatefulSets
  operatorless.mongodb.statefulset:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    statefulsets: "{{ cluster_plan.inputs.replsets.statefulsets }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'replsets_statefulsets' in cluster_plan.todo"

- name: Bring up the members
  operatorless.mongodb.members:
    parts: [replsets]
    lock: "{{ cluster_lock.lock }}"
