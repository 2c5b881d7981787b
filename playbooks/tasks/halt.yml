---
# Ansible takes a play with no hosts for a success, so with none the playbooks run on localhost, to fail here.
# And the host_pinned strategy ignores any_errors_fatal and max_fail_percentage.
- name: See that the run may start
  ansible.builtin.fail:
    msg: "{{ halt_no_cluster if halt_is_empty else halt_after_failure }}"
  when: halt_is_empty or (ansible_play_hosts != ansible_play_hosts_all and halt_in_batches)
  vars:
    halt_is_empty: "{{ groups.mongodb | default([]) + groups.mongodb_atlas | default([]) == [] }}"
    halt_in_batches: >-
      {{ ansible_play_batch | length < ansible_play_hosts | length
         or query('operatorless.mongodb.serial', 'mongodb', 'mongodb_atlas') != [] }}
    halt_after_failure: Not started, because {{ ansible_play_hosts_all | difference(ansible_play_hosts) | join(', ') }} failed.
    halt_no_cluster: >-
      No cluster was found: the inventory has no host in the group mongodb, or in mongodb_atlas.
      Its groups are {{ groups | join(', ') }}. If Ansible could not read it, the warnings above say why.
