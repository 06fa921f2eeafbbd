apiVersion: v1
kind: Namespace
metadata: {name: operators}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: namespace-defaults, namespace: operators}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: namespace-defaults}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [edit, view], verbs: [bind]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # The first is for releaseFinalizer; the second for owner references, where the API server checks them.
  - {apiGroups: [""], resources: [namespaces/finalize, namespaces/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: namespace-defaults}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: namespace-defaults}
subjects: [{kind: ServiceAccount, namespace: operators, name: namespace-defaults}]
