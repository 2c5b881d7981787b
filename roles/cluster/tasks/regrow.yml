---
- name: See which members the rollout has not restarted already
  ansible.builtin.include_tasks: stages/storage.yml
  when: cluster_plan.todo is contains 'replsets' or cluster_plan.todo is contains 'config_server'

- name: Restart the members that need it to use their space
  operatorless.mongodb.members:
    action: restart
    pods: "{{ cluster_growth.restart_needed + cluster_plan.inputs.storage.failing }}"
    reason: its volume has grown
    lock: "{{ cluster_plan.lock }}"
  when:
    - cluster_plan.inputs.storage.may_restart
    - cluster_growth.restart_needed + cluster_plan.inputs.storage.failing != []

- name: Replace the templates that waited for them
  ansible.builtin.include_tasks: stages/storage.yml
  when: cluster_growth.restart_needed != []

- name: Report file systems that have not grown
  ansible.builtin.fail:
    msg: >-
      The file systems of {{ cluster_growth.restart_needed | join(', ') }} have not grown; the members are serving.
      {{ 'A restart did not help: look at the events of their claims.' if cluster_plan.inputs.storage.may_restart
         else 'They need restarts that the plan in mongodb_plan_id did not have: plan again.' }}
  when: cluster_growth.restart_needed != []
