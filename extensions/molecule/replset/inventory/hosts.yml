---
mongodb:
  hosts:
    small:
      mongodb_namespace: molecule-replset
      mongodb_replsets:
        - name: rs0
          storage: {size: 1Gi}
          hook_script: {script: echo starting}
          hidden: {size: 1}
      expected_shards: []
      expected_kinds: [hidden, mongod, mongod, mongod]
      expected_capacity: 1Gi
