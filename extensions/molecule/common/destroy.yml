---
- name: Destroy
  hosts: mongodb
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Kill the pods, which would otherwise wait for config servers that have already gone
      ansible.builtin.command: >-
        kubectl --namespace {{ mongodb_namespace }} delete statefulset,pod --all --grace-period=1 --timeout=180s
      register: killing
      changed_when: "'deleted' in killing.stdout"

    - name: Delete the namespace
      ansible.builtin.command: kubectl delete namespace {{ mongodb_namespace }} --ignore-not-found --timeout=180s
      register: deletion
      changed_when: deletion.stdout != ''
