---
- name: Guard against a play that passes for want of hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that the inventory was read
      ansible.builtin.assert:
        that: groups.mongodb | default([]) != []
        fail_msg: The group mongodb is empty.

- name: Verify
  hosts: mongodb
  connection: local
  gather_facts: false
  tasks:
    - name: Read the cluster's state
      operatorless.mongodb.cluster_info:
      register: state

    - name: Check that it is healthy and laid out as expected
      ansible.builtin.assert:
        that:
          - state.healthy
          - state.shards == expected_shards
          - members | map(attribute='kind') | sort == expected_kinds
          - members | map(attribute='capacity') | unique == [expected_capacity]
        fail_msg: "The cluster is: {{ state | to_json }}"
      vars:
        members: "{{ state.replsets.values() | map(attribute='members') | flatten }}"
