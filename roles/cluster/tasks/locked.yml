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

    - name: Run the stages
      ansible.builtin.import_tasks: stages.yml

    - name: Release the lock
      operatorless.mongodb.cluster_lock:
        lock: "{{ cluster_lock.lock }}"
        state: released
      register: cluster_lock

  always:
    - name: Clean up after a failure
      ansible.builtin.include_tasks: failed.yml
      when: cluster_lock.lock is defined

- name: Say how to connect
  ansible.builtin.debug:
    msg: "{{ cluster_plan.connect }}"
  when: cluster_plan.connect | length > 0
