{{- if .Values.federation.enabled }}
{{ include "trimtab.account" (list . "trimtab-federation") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-federation
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  {{- include "trimtab.serviceRules" . | nindent 2 }}
  # Patch is for its finalizer and the inventory; the impersonation policy keeps it off the spec.
  - {apiGroups: [trimtab.io], resources: [propagations, clusterpropagations], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [propagations/status, clusterpropagations/status, memberclusters/status], verbs: [patch]}
  # For the dry run that shows that policy to be in force.
  - {apiGroups: [trimtab.io], resources: [propagations, clusterpropagations], resourceNames: [trimtab-policy-probe], verbs: [create]}
  - {apiGroups: [trimtab.io], resources: [memberclusters], verbs: [get, list, watch, probe, survey]}
  - {apiGroups: [trimtab.io], resources: [propagatedversions, clusterpropagatedversions], verbs: [get, list, watch, create, patch, delete]}
  # To have the gateway act as each Propagation's account.
  - {apiGroups: [trimtab.io], resources: [serviceaccounts], verbs: [act-as, act-as-deleted]}
  # It writes the status and the record of every tenant's Propagations.
  - {apiGroups: [trimtab.io], resources: [writetiers], resourceNames: [high], verbs: [use]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-federation
  namespace: {{ .Release.Namespace }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  # Its own, and one for each member's last contact.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
  # Tombstones.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, delete]}
---
{{ include "trimtab.roleBinding" (list . "trimtab-federation") }}
---
# Bind this to a sync controller's account to let it use the version manager.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-version-manager
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [trimtab.io], resources: [propagatedversions, clusterpropagatedversions], verbs: [get, list, watch, create, patch, delete]}
{{- end }}
