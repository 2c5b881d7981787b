---
- name: Read the backups
  operatorless.mongodb.backup_info:
  register: backup_listing

- name: Show the backups
  ansible.builtin.debug:
    msg: "{{ backup_listing.lines }}"
