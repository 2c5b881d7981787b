---
- name: Describe MongoDB clusters that others run
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Stop if there is no cluster
      ansible.builtin.import_tasks: tasks/halt.yml

    - name: Look at the cluster
      operatorless.mongodb.discover:
        source: "{{ mongodb_adopt_from | default(omit) }}"
        path: "{{ mongodb_discover_to | default(omit, true) }}"
      register: discover_result

    - name: Show its variables
      ansible.builtin.debug:
        msg: "{{ discover_result.host_vars.splitlines() }}"
      when: mongodb_discover_to | default('', true) == ''
