---
- name: Prepare the backup storage
  operatorless.mongodb.backup_storage:
    lock: "{{ cluster_plan.lock }}"
