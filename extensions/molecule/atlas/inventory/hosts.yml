---
mongodb_atlas:
  hosts:
    orders:
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      port_file: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/stand-in-port"
      mongodb_atlas_base_url: http://127.0.0.1:{{ lookup('ansible.builtin.file', port_file) }}
      mongodb_atlas_project: Shop
      mongodb_atlas_public_key: stand-in-public-key
      mongodb_atlas_private_key: stand-in-private-key
      mongodb_namespace: molecule-atlas-{{ lookup('ansible.builtin.file', port_file) }}
      mongodb_atlas_deployment:
        provider_settings:
          provider_name: AWS
          region_name: EU_WEST_1
          instance_size_name: "{{ size | default('M10') }}"
        tags: {team: checkout}
      mongodb_atlas_backup:
        policy:
          - {frequency_type: daily, frequency_interval: 1, retention_unit: days, retention_value: 14}
      mongodb_atlas_connection_secrets:
        - {username: app, password: p@ss/word}
