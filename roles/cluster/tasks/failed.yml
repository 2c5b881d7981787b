---
- name: Leave the cluster
  block:
    - name: See that the failure has not left the balancer paused
      operatorless.mongodb.balancer:
        lock: "{{ cluster_lock.lock }}"
        state: restored
      when: "'resume' in cluster_plan.todo | default([])"
  always:
    - name: Release the lock after the failure
      operatorless.mongodb.cluster_lock:
        lock: "{{ cluster_lock.lock }}"
        state: released
        outcome: failed
