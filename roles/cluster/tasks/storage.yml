---
- name: Grow the claims, and then their templates
  operatorless.mongodb.pvc_expansion: &growth
    namespace: "{{ cluster_plan.namespace }}"
    owner: "{{ cluster_plan.name }}"
    volumes: "{{ cluster_plan.inputs.storage.volumes }}"
    timeout: "{{ cluster_plan.timeout }}"
    lock: "{{ cluster_lock.lock }}"
  register: cluster_growth

- name: Restart the members that need it to use their space
  operatorless.mongodb.members:
    action: restart
    pods: "{{ cluster_growth.restart_needed + cluster_plan.inputs.storage.failing }}"
    reason: its volume has grown
    lock: "{{ cluster_lock.lock }}"
  when: cluster_growth.restart_needed + cluster_plan.inputs.storage.failing != []

- name: Finish the growth that waited for restarts
  operatorless.mongodb.pvc_expansion: *growth
  register: cluster_regrowth
  when: cluster_growth.restart_needed != []

- name: Report file systems that a restart did not grow
  ansible.builtin.fail:
    msg: >-
      The file systems of {{ cluster_regrowth.restart_needed | join(', ') }} did not grow, though the pods restarted.
      The members are serving. Look at the events of their claims, and run again.
  when: cluster_regrowth.restart_needed | default([]) != []
