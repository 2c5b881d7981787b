---
- name: Keep the users
  operatorless.mongodb.users:
    lock: "{{ cluster_plan.lock }}"
