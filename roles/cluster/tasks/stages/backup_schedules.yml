---
- name: Set the backup agents and schedules going
  operatorless.mongodb.backup_schedules:
    lock: "{{ cluster_plan.lock }}"
