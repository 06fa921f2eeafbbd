{{- if .Values.admission.enabled }}
{{ include "trimtab.account" (list . "trimtab-admission") }}
---
# Every webhook registration names this object as its owner, and so goes with it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-admission
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-admission-reviews
  labels: {{- include "trimtab.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-admission-reviews}
subjects: [{kind: ServiceAccount, name: trimtab-admission, namespace: {{ .Release.Namespace }}}]
---
# Apart, because an uninstall deletes the role above while reviews still come.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-admission-reviews
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  {{- include "trimtab.serviceRules" . | nindent 2 }}
  # Patch is for its finalizer; the impersonation policy keeps it off the spec.
  - {apiGroups: [trimtab.io], resources: [admissionhooks], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [admissionhooks/status], verbs: [patch]}
  # For the dry run that shows that policy to be in force.
  - {apiGroups: [trimtab.io], resources: [admissionhooks], resourceNames: [trimtab-policy-probe], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [get, list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles/finalizers], resourceNames: [trimtab-admission], verbs: [update]}
  # To have the gateway read related objects as each hook's account.
  - {apiGroups: [trimtab.io], resources: [serviceaccounts], verbs: [act-as]}
  - {apiGroups: [trimtab.io], resources: [certificateauthorities], verbs: [validate]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-admission
  namespace: {{ .Release.Namespace }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [trimtab-admission], verbs: [get, update, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [trimtab-admission-key], verbs: [list, watch, create, patch]}
  # For the dry run that shows the API server to call a hook.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [trimtab-probe], verbs: [create, patch]}
---
{{ include "trimtab.roleBinding" (list . "trimtab-admission") }}
{{- end }}
