---
requires_ansible: ">=2.18.0"
action_groups:
  kubernetes:
    - balancer
    - cluster_info
    - cluster_lock
    - cluster_plan
    - cluster_prune
    - credentials
    - feature_compatibility
    - hook_script
    - members
    - pvc_expansion
    - shards
    - statefulset
    - users
