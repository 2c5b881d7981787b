---
- name: Run deploy from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.deploy
