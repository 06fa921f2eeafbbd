{{ include "trimtab.account" (list . "trimtab-certificates") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-certificates
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  {{- include "trimtab.serviceRules" . | nindent 2 }}
  - {apiGroups: [trimtab.io], resources: [certificates, certificateauthorities], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [certificates/status, certificateauthorities/status], verbs: [patch]}
  - {apiGroups: [trimtab.io], resources: [certificateauthorities], resourceNames: [trimtab], verbs: [create]}
  # For the dry run that shows the impersonation policy to be in force.
  - {apiGroups: [trimtab.io], resources: [certificates], resourceNames: [trimtab-policy-probe], verbs: [create]}
  # Leaves, CA state and bundles.
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [cert-manager.io], resources: [certificates, issuers, clusterissuers], verbs: [get, list, watch, create, patch, delete]}
  # For owner references, where the API server checks them.
  - {apiGroups: [trimtab.io], resources: [certificates/finalizers, certificateauthorities/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [namespaces/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # To inject caBundle.
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch, patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch, patch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch, patch]}
  # To notice a change. Workloads are read and restarted as a Certificate's account.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list, watch]}
  - {apiGroups: [trimtab.io], resources: [serviceaccounts], verbs: [act-as]}
  # It writes for every namespace at once.
  - {apiGroups: [trimtab.io], resources: [writetiers], resourceNames: [high], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-certificates
  namespace: {{ .Release.Namespace }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, patch, delete]}
---
{{ include "trimtab.roleBinding" (list . "trimtab-certificates") }}
