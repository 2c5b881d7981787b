---
# The host_pinned strategy ignores any_errors_fatal and max_fail_percentage.
- name: Stop after a failure elsewhere
  ansible.builtin.fail:
    msg: Not started, because {{ ansible_play_hosts_all | difference(ansible_play_hosts) | join(', ') }} failed.
  when:
    - mongodb_serial | default(0, true) | string != '0'
    - ansible_play_hosts != ansible_play_hosts_all
