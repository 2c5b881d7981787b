---
- name: Keep the deployment
  operatorless.mongodb.atlas_deployment:
  register: atlas_deployment

- name: Say how to connect
  ansible.builtin.debug:
    msg: >-
      {{ atlas_deployment.name }} runs MongoDB {{ atlas_deployment.mongodb_version }}
      at {{ atlas_deployment.connection_strings.standard_srv }}
  when:
    - atlas_deployment is changed
    - not ansible_check_mode
    - atlas_deployment.state == 'IDLE'
    - not atlas_deployment.paused
    - atlas_deployment.connection_strings.standard_srv is defined
