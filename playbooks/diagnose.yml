---
- name: Gather bundles about MongoDB clusters
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Stop if there is no cluster
      ansible.builtin.import_tasks: tasks/halt.yml

    - name: Gather the bundle
      operatorless.mongodb.diagnose:
        path: "{{ mongodb_diagnose_to | default(omit, true) }}"
