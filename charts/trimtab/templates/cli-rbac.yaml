# A person has no token for the audience "trimtab". So `trimtab` asks the
# services as this account, which can do no more.
{{ include "trimtab.account" (list . "trimtab-cli") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-cli
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [trimtab.io], resources: [controllers], verbs: [get, list, explain]}
  - {apiGroups: [trimtab.io], resources: [admissionhooks], verbs: [get, list, evaluate]}
  - {apiGroups: [trimtab.io], resources: [memberclusters, compositeresourcedefinitions], verbs: [get, list]}
---
# Bind this Role, and the ClusterRole above, to whoever is on call.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-cli
  namespace: {{ .Release.Namespace }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [trimtab-trust], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [trimtab-cli], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
