---
- name: Prepare
  hosts: mongodb_atlas
  connection: local
  gather_facts: false
  tasks:
    - name: Start the stand-in
      ansible.builtin.shell:
        cmd: "{{ ansible_playbook_python | quote }} -m atlas_stand_in >{{ port_file | quote }}"
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true
