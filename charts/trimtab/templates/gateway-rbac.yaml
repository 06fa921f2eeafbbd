{{ include "trimtab.account" (list . "trimtab-gateway") }}
---
# Together these amount to cluster-admin: see docs/security.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-gateway
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  {{- include "trimtab.serviceRules" . | nindent 2 }}
  # To fill the caches.
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  # For Abandon alone.
  - {apiGroups: ["*"], resources: ["*"], verbs: [patch]}
  # To read and write as the caller.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
---
# Bind this to an account to give it the gateway's --high-write-rate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-high-write-rate
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [trimtab.io], resources: [writetiers], resourceNames: [high], verbs: [use]}
