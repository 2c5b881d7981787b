---
mongodb:
  hosts:
    growing:
      mongodb_namespace: molecule-growth
      mongodb_replsets:
        - name: rs0
          storage:
            size: "{{ earlier_size | default('2Gi') }}"
      expected_shards: []
      expected_kinds: [mongod, mongod, mongod]
      expected_capacity: 2Gi
