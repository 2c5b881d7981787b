---
mongodb:
  hosts:
    kept:
      mongodb_namespace: molecule-backup
      mongodb_replsets:
        - {name: rs0, size: 1, storage: {size: 1Gi}}
      mongodb_backup:
        engine: mongodump
        storage:
          volume: {size: 1Gi}
        schedules:
          - {name: yearly, schedule: "@yearly", keep: 7}
      expected_shards: []
      expected_kinds: [mongod]
      expected_capacity: 1Gi
