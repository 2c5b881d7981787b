---
- name: Destroy
  hosts: mongodb_atlas
  connection: local
  gather_facts: false
  tasks:
    - name: Clean up after a run
      when: port_file is file
      block:
        - name: Delete the namespace
          ansible.builtin.command: kubectl delete namespace {{ mongodb_namespace }} --ignore-not-found --wait=false
          register: deletion
          changed_when: deletion.stdout != ''

        - name: Stop the stand-in, unless it has timed out
          ansible.builtin.uri:
            url: "{{ mongodb_atlas_base_url }}/stand-in/stop"
            method: POST
            use_proxy: false
            status_code: [200, -1]
