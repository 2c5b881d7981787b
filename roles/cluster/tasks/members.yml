---
- name: Change members with the balancer at rest
  block:
    - name: Pause the balancer
      operatorless.mongodb.balancer:
        lock: "{{ cluster_lock.lock }}"
        state: paused
      when: "'pause' in cluster_plan.todo"

    - name: Lay out the config servers
      ansible.builtin.include_role:
        name: operatorless.mongodb.config_server
        tasks_from: apply
      when: "'config_server' in cluster_plan.todo"

    - name: Lay out the replica sets
      ansible.builtin.include_role:
        name: operatorless.mongodb.replset
        tasks_from: apply
      when: "'replsets' in cluster_plan.todo"

    - name: Lay out the routers
      ansible.builtin.include_role:
        name: operatorless.mongodb.mongos
        tasks_from: apply
      when: "'mongos' in cluster_plan.todo"
  always:
    - name: Put the balancer back
      operatorless.mongodb.balancer:
        lock: "{{ cluster_lock.lock }}"
        state: restored
      when: "'resume' in cluster_plan.todo"
