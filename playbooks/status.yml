---
- name: Judge MongoDB clusters
  hosts: "{{ 'mongodb' if groups.mongodb | default([]) + groups.mongodb_atlas | default([]) else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    ansible_pipelining: true
  tasks:
    - name: Stop if there is no cluster
      ansible.builtin.import_tasks: tasks/halt.yml

    - name: Judge the cluster
      operatorless.mongodb.cluster_status:
        fail_on: "{{ mongodb_fail_on | default(omit) }}"
      register: status_result
      # One cluster must not hide the others. The last task gives each its verdict.
      failed_when: false
      ignore_unreachable: true

    - name: Show the fleet # noqa: run-once[task]
      operatorless.mongodb.fleet_report:
        results: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, 'status_result'))) }}"
        path: "{{ mongodb_report | default(omit, true) }}"
      register: status_fleet
      run_once: true

    - name: Pass the facts on to later jobs # noqa: run-once[task]
      ansible.builtin.set_stats:
        data:
          mongodb_status: "{{ status_fleet.clusters }}"
        aggregate: false
      run_once: true

    - name: Fail where that was asked for
      ansible.builtin.fail:
        msg: "{{ status_result.alarm | default(status_result.msg) }}"
      when: status_result.alarm | default('unknown') != ''
