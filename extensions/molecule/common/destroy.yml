---
- name: Destroy
  hosts: mongodb
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Delete the namespace
      ansible.builtin.command: kubectl delete namespace {{ mongodb_namespace }} --ignore-not-found --timeout=180s
      register: deletion
      changed_when: deletion.stdout != ''
