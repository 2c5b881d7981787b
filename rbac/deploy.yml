---
# For every playbook. Apply it in the clusters' namespace, and leave out the rules for what you do not use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mongodb-deploy
rules:
  - apiGroups: [""]
    resources: [configmaps, services, persistentvolumeclaims]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets, serviceaccounts]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch, delete]
  # To reach MongoDB, and to load a new certificate into a running server.
  - apiGroups: [""]
    resources: [pods/portforward, pods/exec]
    verbs: [get, create]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, delete]
  # To put a template back.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  # To say why a pod fails, and to follow a backup.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # To explain failures, and to see beforehand that volumes cannot grow.
  - apiGroups: [""]
    resources: [events, resourcequotas, limitranges]
    verbs: [list]
  # To leave Events. A run works without.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Backups. `destroy` lists these kinds too.
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
  # Add-ons. `destroy` lists this kind too.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, create, patch, delete]
  # mongodb_monitoring.
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules]
    verbs: [get, create, patch, delete]
  # mongodb_network_policy.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete]
  # mongodb_tls.issuer_ref.
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, create, patch, delete]
  # To say why a certificate is not issued.
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests]
    verbs: [get]
