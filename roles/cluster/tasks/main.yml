---
- name: Plan
  operatorless.mongodb.cluster_plan:
    parts: "{{ cluster_parts | default(omit) }}"
  register: cluster_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: locked.yml
  when: cluster_plan.todo | length > 0
