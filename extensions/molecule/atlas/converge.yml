---
- name: Create the deployment
  ansible.builtin.import_playbook: operatorless.mongodb.atlas
