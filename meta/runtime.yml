---
requires_ansible: ">=2.18.0"
action_groups:
  kubernetes:
    - atlas_deployment
    - backup
    - backup_info
    - backup_schedules
    - backup_storage
    - balancer
    - cluster_info
    - cluster_lock
    - cluster_plan
    - cluster_prune
    - cluster_status
    - credentials
    - destroy
    - expose
    - feature_compatibility
    - hook_script
    - members
    - monitoring
    - pvc_expansion
    - recover
    - restore
    - revision
    - rotation
    - shards
    - statefulset
    - users
