---
- name: Write the hooks
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs.mongos.hooks }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'mongos_hooks' in cluster_plan.todo"

- name: Write the StatefulSets
  operatorless.mongodb.statefulset:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    statefulsets: "{{ cluster_plan.inputs.mongos.statefulsets }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'mongos_statefulsets' in cluster_plan.todo"

- name: Bring up the routers
  operatorless.mongodb.members:
    parts: [mongos]
    lock: "{{ cluster_lock.lock }}"
