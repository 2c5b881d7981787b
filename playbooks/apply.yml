---
# To deploy, an empty mongodb_plan_id means any plan at all, so a lost artifact must not get that far.
- name: See that every MongoDB cluster was planned
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  any_errors_fatal: true
  vars:
    operatorless_tags: "{{ ansible_run_tags | operatorless.mongodb.tagged_parts(ansible_skip_tags) }}"
    apply_id: "{{ mongodb_plans[inventory_hostname].id | default('', true) | string | trim }}"
    mongodb_plan_id: "{{ apply_id }}"
  tasks:
    - name: Check the plans, whichever parts were asked for
      tags: ["{{ operatorless_tags.parts }}"]
      block:
        - name: Stop if there is no cluster
          ansible.builtin.import_tasks: tasks/halt.yml

        - name: Refuse a cluster that has no plan
          ansible.builtin.fail:
            msg: >-
              mongodb_plans holds no plan for {{ inventory_hostname }}, so no cluster was touched.
              Run this job after the plan job, in one workflow and with the same limit.
          when: apply_id == ''

        - name: Refuse an extra variable that would replace the plan
          ansible.builtin.fail:
            msg: mongodb_plan_id would override the plan in mongodb_plans, so no cluster was touched. Remove the variable.
          when: mongodb_plan_id | string != apply_id | string

- name: Deploy what was planned
  ansible.builtin.import_playbook: deploy.yml
  vars:
    mongodb_plan_id: "{{ mongodb_plans[inventory_hostname].id }}"
