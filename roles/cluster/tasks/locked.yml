---
- name: Take the lock
  operatorless.mongodb.cluster_lock:
  register: cluster_lock

- name: Work under the lock
  block:
    - name: Plan again, now that no other run can interfere
      operatorless.mongodb.cluster_plan:
        parts: "{{ cluster_parts | default(omit) }}"
        lock: "{{ cluster_lock.lock }}"
      register: cluster_plan

    - name: Run the stages that have work
      ansible.builtin.include_tasks:
        file: stages/{{ cluster_stage.tasks }}.yml
        apply:
          when: cluster_stage.tasks == 'window_end' or not ansible_facts.operatorless_window_closed
      loop: "{{ cluster_plan.stages }}"
      loop_control:
        loop_var: cluster_stage
        label: "{{ cluster_stage.part | default(cluster_stage.tasks, true) }}"
        # Ansible merges the includes that hosts share, and would reorder them where the hosts' lists differ.
        extended: true

  always:
    - name: Leave the cluster
      block:
        - name: See that no failure has left the balancer paused
          operatorless.mongodb.balancer:
            lock: "{{ cluster_lock.lock }}"
            state: restored
          when: "'resume' in cluster_plan.todo | default([])"
      always:
        - name: Release the lock
          operatorless.mongodb.cluster_lock:
            lock: "{{ cluster_lock.lock }}"
            state: released
