# Trimtab reads and writes for the operator as this account, so these rights are all that it has.
apiVersion: v1
kind: Namespace
metadata:
  name: operators
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: postgres
  namespace: operators
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postgres
rules:
  - {apiGroups: [example.trimtab.io], resources: [postgreses], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.trimtab.io], resources: [postgreses/status], verbs: [patch]}
  # Some clusters ask this of whoever names an owner.
  - {apiGroups: [example.trimtab.io], resources: [postgreses/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [secrets, persistentvolumeclaims], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [trimtab.io], resources: [certificates], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: postgres
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "postgres"}
subjects: [{kind: ServiceAccount, namespace: operators, name: postgres}]
