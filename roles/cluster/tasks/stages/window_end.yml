---
- name: Do the rest that disturbs nobody, if the maintenance window has ended
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/after_window.yml"
  when: ansible_facts.operatorless_window_closed
