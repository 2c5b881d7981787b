---
- name: Set the agents and schedules going
  operatorless.mongodb.backup_schedules:
    lock: "{{ cluster_lock.lock }}"
