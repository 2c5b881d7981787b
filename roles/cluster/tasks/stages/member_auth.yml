---
- name: Move the members to their way of logging in
  operatorless.mongodb.member_auth:
    lock: "{{ cluster_plan.lock }}"
