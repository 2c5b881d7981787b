---
- name: Plan the rest
  operatorless.mongodb.cluster_plan:
    parts: "{{ cluster_parts | default(omit) }}"
    lock: "{{ cluster_plan.lock }}"
  register: cluster_plan

- name: Run the stages that still have work
  ansible.builtin.include_tasks: stages/{{ cluster_stage.tasks }}.yml
  loop: "{{ cluster_plan.stages }}"
  loop_control:
    loop_var: cluster_stage
    label: "{{ cluster_stage.part | default(cluster_stage.tasks, true) }}"
    extended: true
