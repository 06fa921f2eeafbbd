{{/* What the account that an object names needs. Nothing is bound to these. */}}
{{- $own := "verbs: [get, list, watch, create, patch, delete]" }}
{{- $read := "verbs: [list, watch]" }}
{{- define "trimtab.delegateRole" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-for-{{ index . 1 }}
  labels: {{- include "trimtab.labels" (index . 0) | nindent 4 }}
rules:
{{- end }}
{{ include "trimtab.delegateRole" (list . "image-streams") }}
  - {apiGroups: [""], resources: [secrets], {{ $read }}}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list, watch, patch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch, patch]}
{{ include "trimtab.delegateRole" (list . "builds") }}
  - {apiGroups: [""], resources: [pods, secrets], {{ $read }}}
  - {apiGroups: [batch], resources: [jobs], {{ $own }}}
  - {apiGroups: [trimtab.io], resources: [builds], {{ $own }}}
  - {apiGroups: [trimtab.io], resources: [imagestreams], verbs: [list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [builds/finalizers, buildconfigs/finalizers], verbs: [update]}
{{ include "trimtab.delegateRole" (list . "rollouts") }}
  - {apiGroups: [""], resources: [services], {{ $own }}}
  - {apiGroups: [apps], resources: [controllerrevisions, deployments], {{ $own }}}
  - {apiGroups: [batch], resources: [jobs], {{ $own }}}
  - {apiGroups: [trimtab.io], resources: [imagestreams], {{ $read }}}
  - {apiGroups: [trimtab.io], resources: [rollouts/finalizers], verbs: [update]}
{{ include "trimtab.delegateRole" (list . "external-entities") }}
  - {apiGroups: [""], resources: [secrets], {{ $read }}}
{{ include "trimtab.delegateRole" (list . "gateways") }}
  # It also needs trimtab-for-rollouts, and the rights that its configuration hands on.
  - {apiGroups: [""], resources: [secrets], {{ $read }}}
  - {apiGroups: [""], resources: [configmaps, serviceaccounts], {{ $own }}}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], {{ $own }}}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], {{ $own }}}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], {{ $own }}}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], {{ $own }}}
  - {apiGroups: [trimtab.io], resources: [certificates, rollouts], {{ $own }}}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, referencegrants], {{ $read }}}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways/finalizers], verbs: [update]}
