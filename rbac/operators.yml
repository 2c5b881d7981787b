---
# For `adopt`, to see that an operator in another namespace has been stopped. It needs a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mongodb-operators
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
