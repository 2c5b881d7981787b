---
mongodb:
  hosts:
    wide:
      mongodb_namespace: molecule-sharded
      mongodb_member_defaults:
        size: 1
        storage: {size: 1Gi}
      mongodb_replsets:
        - name: east
        - name: west
      expected_shards: [east, west]
      expected_kinds: [mongod, mongod, mongod]
      expected_capacity: 1Gi
