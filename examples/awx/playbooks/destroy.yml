---
- name: Run destroy from the collection
  ansible.builtin.import_playbook: operatorless.mongodb.destroy
