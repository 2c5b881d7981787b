---
- name: Change the settings that need no restart
  operatorless.mongodb.settings:
    parts: "{{ cluster_plan.inputs.settings.parts }}"
    lock: "{{ cluster_plan.lock }}"
