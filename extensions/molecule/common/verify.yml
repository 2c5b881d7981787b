---
- name: Verify
  # Unlike the group's name, this fails if the inventory was not read.
  hosts: "{{ groups.mongodb }}"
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
