---
- name: Keep the credentials
  operatorless.mongodb.credentials:
    lock: "{{ cluster_plan.lock }}"
