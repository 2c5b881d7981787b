---
# For `discover` and `adopt`, beside mongodb-deploy. Take it away once the adoption is finished.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mongodb-adopt
rules:
  # To find the keys that the servers have, and Helm's record of a release.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, delete]
  - apiGroups: [psmdb.percona.com, mongodbcommunity.mongodb.com]
    resources: [perconaservermongodbs, mongodbcommunity]
    verbs: [get, create, patch, delete]
