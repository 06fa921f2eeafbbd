# Trimtab reads and writes for the operator as this account, so these rights are all that it has.
apiVersion: v1
kind: Namespace
metadata:
  name: operators
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: websites
  namespace: operators
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: websites
rules:
  - apiGroups: [example.trimtab.io]
    resources: [websites]
    verbs: [get, list, watch, patch]
  - apiGroups: [example.trimtab.io]
    resources: [websites/status]
    verbs: [patch]
  # Some clusters, such as OpenShift's, ask this of whoever names a Website as an owner.
  - apiGroups: [example.trimtab.io]
    resources: [websites/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: websites
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: websites
subjects:
  - kind: ServiceAccount
    name: websites
    namespace: operators
