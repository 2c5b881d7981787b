---
- name: Write the hooks
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs.config_server.hooks }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'config_server_hooks' in cluster_plan.todo"

- name: Write the StatefulSets
  operatorless.mongodb.statefulset:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    statefulsets: "{{ cluster_plan.inputs.config_server.statefulsets }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'config_server_statefulsets' in cluster_plan.todo"

- name: Bring up the config servers
  operatorless.mongodb.members:
    parts: [config_server]
    lock: "{{ cluster_lock.lock }}"
