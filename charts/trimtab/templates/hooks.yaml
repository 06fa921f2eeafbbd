{{- if .Values.workloads }}
{{- $ping := list "ping" }}
{{- range include "trimtab.services" . | splitList " " }}{{ $ping = append $ping (print "--service=" .) }}{{ end }}
{{ include "trimtab.hookJob" (list . "test" "test" "test" $ping) }}
---
{{ include "trimtab.hookJob" (list . "uninstall" "uninstall" "pre-delete" (list "uninstall" (print "--helm-release=" .Release.Name))) }}
{{- end }}
