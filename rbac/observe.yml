---
# For `status`. Apply it in the clusters' namespace, with each cluster's name in place of CLUSTER.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mongodb-observe
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [CLUSTER-monitor-connection]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps, services, persistentvolumeclaims, pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  # To reach MongoDB. It stores nothing, though Kubernetes calls it `create`.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [apps]
    resources: [statefulsets, deployments]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  # To tell a run that is going on from one that was killed.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  # Backups.
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  # mongodb_monitoring.
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules]
    verbs: [get]
  # mongodb_network_policy.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get]
