---
- name: Plan MongoDB clusters for a later job
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  check_mode: true
  vars:
    operatorless_tags: "{{ ansible_run_tags | operatorless.mongodb.tagged_parts(ansible_skip_tags) }}"
    ansible_pipelining: true
  tasks:
    - name: Plan the parts that were asked for
      tags: ["{{ operatorless_tags.parts }}"]
      block:
        - name: Stop if there is no cluster
          ansible.builtin.import_tasks: tasks/halt.yml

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

    - name: See that a part was planned
      ansible.builtin.fail:
        msg: "{{ operatorless_tags.refusal }}"
      when: plan_result is not defined and operatorless_tags.refusal != ''
      tags: ["{{ 'always' if operatorless_tags.refusal else 'never' }}"]
