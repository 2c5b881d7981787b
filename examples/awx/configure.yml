---
# Needs the collection awx.awx, CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN, and awx_project_url and awx_image.
- name: Set AWX up to run MongoDB clusters
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - vars/templates.yml
  vars:
    awx_organization: Default
    # Everything is named after it, so each environment can have a set of its own.
    awx_name: MongoDB
    awx_inventory_file: inventory/hosts.yml
    awx_credentials: ["{{ awx_name }} deploy"]
    awx_observe_credentials: "{{ awx_credentials }}"
    awx_drift_rule: DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1
    awx_drill_rule: DTSTART:20260104T060000Z RRULE:FREQ=WEEKLY;INTERVAL=1
    awx_approval_seconds: 86400
  tasks:
    - name: Ask for what has no default
      ansible.builtin.assert:
        that: awx_project_url is defined and awx_image is defined
        fail_msg: Set awx_project_url to this repository's URL, and awx_image to the execution environment's image.
        quiet: true

    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        image: "{{ awx_image }}"
        credential: "{{ awx_image_credential | default(omit) }}"

    - name: Create the project
      awx.awx.project:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        scm_update_on_launch: true
        credential: "{{ awx_project_credential | default(omit) }}"
        default_environment: "{{ awx_name }}"
        # AWX accepts a template only for a playbook that it has seen.
        wait: true

    - name: Create the inventory
      awx.awx.inventory:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"

    - name: Fill the inventory from the project before each job
      awx.awx.inventory_source:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        inventory: "{{ awx_name }}"
        source: scm
        source_project: "{{ awx_name }}"
        source_path: "{{ awx_inventory_file }}"
        update_on_launch: true
        # Otherwise a host or variable that is deleted from the file would live on.
        overwrite: true
        overwrite_vars: true

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ awx_name }} {{ item.key }}"
        description: "{{ item.value.description }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_name }}"
        inventory: "{{ awx_name }}"
        playbook: playbooks/{{ item.key }}.yml
        credentials: "{{ awx_observe_credentials if item.value.observes | default(false) else awx_credentials }}"
        job_type: "{{ item.value.job_type | default('run') }}"
        ask_job_type_on_launch: "{{ item.key not in ['plan', 'apply'] }}"
        diff_mode: true
        # A workflow's limit reaches only the templates that ask for one.
        ask_limit_on_launch: true
        # Whoever may set variables could supply plans that nobody approved.
        ask_variables_on_launch: false
        # Each cluster has a lock of its own.
        allow_simultaneous: true
        survey_enabled: "{{ 'survey' in item.value }}"
        survey_spec: "{{ {'name': '', 'description': '', 'spec': item.value.survey} if 'survey' in item.value else omit }}"
      loop: "{{ awx_templates | dict2items }}"
      loop_control:
        label: "{{ item.key }}"

    - name: Look for drift every night
      awx.awx.schedule:
        name: "{{ awx_name }} nightly drift"
        organization: "{{ awx_organization }}"
        unified_job_template: "{{ awx_name }} status"
        rrule: "{{ awx_drift_rule }}"
        extra_data:
          mongodb_fail_on: drift

    - name: Prove the backups every week
      awx.awx.schedule:
        name: "{{ awx_name }} weekly drill"
        organization: "{{ awx_organization }}"
        unified_job_template: "{{ awx_name }} drill"
        rrule: "{{ awx_drill_rule }}"

    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: "{{ awx_name }} change"
        description: Plans, waits for approval, and applies exactly that plan.
        organization: "{{ awx_organization }}"
        ask_limit_on_launch: true
        ask_variables_on_launch: false
        survey_enabled: true
        survey_spec:
          name: ""
          description: ""
          spec: "{{ awx_workflow_survey }}"

    # Last first, since a node can lead only to one that exists.
    - name: Create the workflow's nodes
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_name }} change"
        organization: "{{ awx_organization }}"
        lookup_organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        unified_job_template: "{{ item.template | default(omit) }}"
        approval_node: "{{ item.approval | default(omit) }}"
        success_nodes: "{{ item.then }}"
      loop:
        - identifier: apply
          template: "{{ awx_name }} apply"
          then: []
        - identifier: approve
          approval:
            name: "{{ awx_name }} approval"
            description: Read the output of the plan job first.
            timeout: "{{ awx_approval_seconds | int }}"
          then: [apply]
        - identifier: plan
          template: "{{ awx_name }} plan"
          then: [approve]
      loop_control:
        label: "{{ item.identifier }}"
