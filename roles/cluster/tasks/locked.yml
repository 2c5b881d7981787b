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

    - name: Stop the members of a paused cluster
      operatorless.mongodb.members:
        lock: "{{ cluster_lock.lock }}"
      when: "'stop' in cluster_plan.todo"

    - name: Keep the credentials
      operatorless.mongodb.credentials:
        lock: "{{ cluster_lock.lock }}"
      when: "'credentials' in cluster_plan.todo"

    - name: Grow the volumes, since a full disk would hold up the members
      ansible.builtin.include_tasks: grow.yml
      when: "'storage' in cluster_plan.todo"

    - name: Prepare what the backup agents mount
      ansible.builtin.include_role:
        name: operatorless.mongodb.backup_agent
        tasks_from: prepare
      when: "'backup_hook' in cluster_plan.todo or 'backup_storage' in cluster_plan.todo"

    - name: Open the ways in from outside
      operatorless.mongodb.expose:
        parts: "{{ cluster_plan.inputs.expose.parts }}"
        lock: "{{ cluster_lock.lock }}"
      when: "'expose' in cluster_plan.todo"

    - name: Lay out the members
      ansible.builtin.import_tasks: members.yml

    - name: Finish growth that needs restarts
      ansible.builtin.include_tasks: regrow.yml
      when:
        - "'storage' in cluster_plan.todo"
        - cluster_growth.restart_needed + cluster_plan.inputs.storage.failing != []

    - name: Keep the users
      operatorless.mongodb.users:
        lock: "{{ cluster_lock.lock }}"
      when: "'users' in cluster_plan.todo"

    - name: Add and remove shards
      operatorless.mongodb.shards:
        lock: "{{ cluster_lock.lock }}"
      when: "'shards' in cluster_plan.todo"

    - name: Finish the rotations that are under way
      operatorless.mongodb.rotation:
        lock: "{{ cluster_lock.lock }}"
      when: "'rotation' in cluster_plan.todo"

    - name: Raise the feature compatibility version
      operatorless.mongodb.feature_compatibility:
        lock: "{{ cluster_lock.lock }}"
      when: "'version' in cluster_plan.todo"

    - name: Keep the backups going
      ansible.builtin.include_role:
        name: operatorless.mongodb.backup_agent
        tasks_from: apply
      when: "'backup_schedules' in cluster_plan.todo"

    - name: Tell Prometheus what to scrape and when to alert
      operatorless.mongodb.monitoring:
        lock: "{{ cluster_lock.lock }}"
      when: "'monitoring' in cluster_plan.todo"

    - name: Delete what is no longer used
      operatorless.mongodb.cluster_prune:
        lock: "{{ cluster_lock.lock }}"
      when: "'prune' in cluster_plan.todo"

    - name: Run the add-ons, last so that a broken one holds nothing else up
      operatorless.mongodb.revision:
        namespace: "{{ cluster_plan.namespace }}"
        owner: "{{ cluster_plan.name }}"
        workloads: "{{ cluster_plan.inputs.addons.workloads }}"
        prune: "{{ cluster_plan.inputs.addons.prune }}"
        timeout: "{{ cluster_plan.timeout }}"
        lock: "{{ cluster_lock.lock }}"
      when: "'addons' in cluster_plan.todo"
  always:
    - name: Release the lock
      operatorless.mongodb.cluster_lock:
        lock: "{{ cluster_lock.lock }}"
        state: released
