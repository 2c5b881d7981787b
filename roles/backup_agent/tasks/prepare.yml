---
- name: Write the backup hook
  operatorless.mongodb.hook_script:
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    hooks: "{{ cluster_plan.inputs.backup.hooks }}"
    lock: "{{ cluster_lock.lock }}"
  when: "'backup_hook' in cluster_plan.todo"

- name: Prepare the backup storage
  operatorless.mongodb.backup_storage:
    lock: "{{ cluster_lock.lock }}"
  when: "'backup_storage' in cluster_plan.todo"
