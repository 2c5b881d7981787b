---
- name: Plan MongoDB clusters for a later job
  hosts: mongodb
  connection: local
  gather_facts: false
  check_mode: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Plan
      operatorless.mongodb.cluster_plan:
      register: plan_result

    # By host, so that one cluster's ID cannot stand for its namesake's on another API server.
    - name: Pass the plan on to later jobs
      ansible.builtin.set_stats:
        data:
          mongodb_plans: "{{ {inventory_hostname: plan_facts} }}"
        aggregate: true
      vars:
        plan_facts:
          id: "{{ plan_result.plan_id }}"
          summary: "{{ plan_result.summary }}"
          steps: "{{ plan_result.steps }}"
