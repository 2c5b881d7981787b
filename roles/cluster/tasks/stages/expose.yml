---
- name: Open the ways in from outside
  operatorless.mongodb.expose:
    parts: "{{ cluster_plan.inputs.expose.parts }}"
    lock: "{{ cluster_plan.lock }}"
