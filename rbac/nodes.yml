# Optional, for either Role. With it, runs know a pod's zone, and whether its node reports to Kubernetes.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mongodb-nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
