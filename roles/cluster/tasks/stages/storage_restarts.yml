---
- name: Finish growth that needs restarts
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/regrow.yml"
  when:
    - cluster_growth.restart_needed + cluster_plan.inputs.storage.failing != []
    - not cluster_plan.inputs.storage.waits
