---
- name: Plan the rest
  operatorless.mongodb.cluster_plan:
    parts: "{{ cluster_parts | default(omit) }}"
    lock: "{{ cluster_plan.lock }}"
  register: cluster_plan

- name: Run the stages that still have work
  ansible.builtin.import_tasks: stages.yml
