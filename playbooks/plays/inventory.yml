---
# Ansible reads a play's `serial` before it runs the play, and has no hostvars until it has run one.
- name: Read the inventory
  hosts: "{{ groups | select('in', ['mongodb', 'mongodb_atlas']) | list or 'localhost' }}"
  gather_facts: false
  tasks: []
