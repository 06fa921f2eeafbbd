# Trimtab reads and writes for the operator as this account, so these rights are all that it has.
apiVersion: v1
kind: Namespace
metadata:
  name: the-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: the-operator
  namespace: the-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-operator:the-operator
rules:
  - {apiGroups: [group.example.com], resources: [samples], verbs: [get, list, watch, patch]}
  - {apiGroups: [group.example.com], resources: [samples/status], verbs: [patch]}
  # Some clusters ask this of whoever names an owner.
  - {apiGroups: [group.example.com], resources: [samples/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # One such rule for each kind in the Controller's spec.children.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-operator:the-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-operator:the-operator"}
subjects: [{kind: ServiceAccount, namespace: the-operator, name: the-operator}]
