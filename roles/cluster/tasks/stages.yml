---
- name: Run the stages that have work
  ansible.builtin.include_tasks:
    file: "{{ role_path }}/tasks/stages/{{ cluster_stage.tasks }}.yml"
    apply:
      when: cluster_stage.tasks == 'window_end' or not ansible_facts.operatorless_window_closed
  loop: "{{ cluster_plan.stages }}"
  loop_control:
    loop_var: cluster_stage
    label: "{{ cluster_stage.part | default(cluster_stage.tasks, true) }}"
    # Ansible merges the includes that hosts share, and would reorder them where the hosts' lists differ.
    extended: true
