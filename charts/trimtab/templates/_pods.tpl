{{/* The services that run, parted by spaces. */}}
{{- define "trimtab.services" -}}
certificates gateway
{{- range list "orchestrator" "admission" "federation" }}{{ if (index $.Values .).enabled }} {{ . }}{{ end }}{{ end }}
{{- end }}

{{/* Selects one component's pods. Takes its name. */}}
{{- define "trimtab.podSelector" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The metadata of one of a component's objects. Takes (list $ COMPONENT). */}}
{{- define "trimtab.metadata" -}}
{{- $root := index . 0 -}}
name: trimtab-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "trimtab.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{/* A pod template, up to the program of its one container. Takes (list $ COMPONENT ACCOUNT). */}}
{{- define "trimtab.pod" -}}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $pods := $root.Values.pods }}{{ $image := $root.Values.image -}}
metadata:
  labels: {{- merge (include "trimtab.podSelector" $name | fromYaml) $pods.labels | toYaml | nindent 4 }}
  {{- with $pods.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: trimtab-{{ index . 2 }}
  enableServiceLinks: false
  nodeSelector: {{- merge (dict "kubernetes.io/os" "linux" "kubernetes.io/arch" "amd64") $pods.nodeSelector | toYaml | nindent 4 }}
  {{- with $pods.tolerations }}
  tolerations: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $pods.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- with $image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  # The image names its user by number, which leaves OpenShift free to choose another.
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: {{ $name }}
      image: {{ print $image.repository (empty $image.digest | ternary (print ":" ($image.tag | default $root.Chart.AppVersion)) (print "@" $image.digest)) | quote }}
      imagePullPolicy: {{ $image.pullPolicy }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* A hook that runs the CLI once. Takes (list $ COMPONENT ACCOUNT EVENT ARGUMENTS). */}}
{{- define "trimtab.hookJob" -}}
{{- $root := index . 0 -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "trimtab.metadata" (list $root (index . 1)) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ index . 3 }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 600
  template:
    {{- include "trimtab.pod" (list $root (index . 1) (index . 2)) | nindent 4 }}
          command: {{ concat (list "/opt/trimtab/bin/trimtab") (index . 4) (list (print "--suite-namespace=" $root.Release.Namespace)) | toJson }}
          resources: {requests: {cpu: 10m, memory: 64Mi}}
      restartPolicy: Never
{{- end }}
