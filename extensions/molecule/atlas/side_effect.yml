---
- name: Update, pause and delete the deployment
  hosts: mongodb_atlas
  connection: local
  gather_facts: false
  vars:
    size: M30
    atlas_state: "{{ lookup('ansible.builtin.url', mongodb_atlas_base_url ~ '/stand-in/', use_proxy=false) | from_json }}"
    secrets: "{{ lookup('ansible.builtin.pipe', 'kubectl get secrets -o json -n ' ~ mongodb_namespace) | from_json }}"
  tasks:
    - name: Plan a larger size
      operatorless.mongodb.atlas_deployment:
      check_mode: true
      register: planned

    - name: Check that Atlas has had only the two writes of the creation, and that the Secret is there
      ansible.builtin.assert:
        that:
          - planned is changed
          - atlas_state.writes == 2
          - secrets['items'][0].data.connectionStringStandardSrv | b64decode == uri
      vars:
        uri: mongodb+srv://app:p%40ss%2Fword@orders.stand-in.invalid

    - name: Resize and pause
      operatorless.mongodb.atlas_deployment:
        paused: true

    - name: Check that Atlas shows both
      ansible.builtin.assert:
        that:
          - atlas_state.clusters.orders.replicationSpecs[0].regionConfigs[0].electableSpecs.instanceSize == size
          - atlas_state.clusters.orders.paused

    - name: Delete
      operatorless.mongodb.atlas_deployment:
        state: absent
        deletion_protection: false

    - name: Check that nothing is left, and that no exchange broke the contract
      ansible.builtin.assert:
        that:
          - atlas_state.clusters == {}
          - secrets['items'] == []
          - atlas_state.violations == []
