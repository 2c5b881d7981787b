---
- name: Describe MongoDB clusters that others run
  hosts: mongodb
  connection: local
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Look at the cluster
      operatorless.mongodb.discover:
        source: "{{ mongodb_adopt_from | default(omit) }}"
        path: "{{ mongodb_discover_to | default(omit, true) }}"
      register: discover_result

    - name: Show its variables
      ansible.builtin.debug:
        msg: "{{ discover_result.host_vars.splitlines() }}"
      when: mongodb_discover_to | default('', true) == ''
