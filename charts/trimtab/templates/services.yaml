{{- if .Values.workloads }}
{{- $any := ternary "[::]" "0.0.0.0" .Values.ipv6 }}
{{- $secure := .Values.monitoring.requireToken }}
{{- range $name := include "trimtab.services" . | splitList " " }}
{{- $own := index $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "trimtab.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  revisionHistoryLimit: 3
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {{- include "trimtab.podSelector" $name | nindent 6 }}
  template:
    {{- include "trimtab.pod" (list $ $name $name) | nindent 4 }}
          command: [/opt/trimtab/services/{{ $name }}/{{ $name }}]
          {{- with $own.args }}
          args: {{ toJson . }}
          {{- end }}
          # In the environment, so that `args` can override them.
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: TRIMTAB_NAMESPACE, value: {{ quote $.Release.Namespace }}}
            - {name: TRIMTAB_TRUST_DOMAIN, value: {{ quote $.Values.trustDomain }}}
            - {name: TRIMTAB_LISTEN, value: "{{ $any }}:9443"}
            - {name: TRIMTAB_HTTP_LISTEN, value: "{{ $any }}:8080"}
            # Until every node has taken the pod out of its Service.
            - {name: TRIMTAB_SHUTDOWN_DELAY, value: 5s}
            {{- if $secure }}
            - {name: TRIMTAB_METRICS_LISTEN, value: "{{ $any }}:8444"}
            {{- end }}
            {{- if ne $name "gateway" }}
            - {name: TRIMTAB_ADVERTISE, value: "{{ ternary "[$(POD_IP)]" "$(POD_IP)" $.Values.ipv6 }}:9443"}
            {{- end }}
            {{- if eq $name "orchestrator" }}
            - {name: TRIMTAB_CONTROLLERS, value: "*{{ range $each, $on := $own.controllers }}{{ if not $on }},-{{ $each }}{{ end }}{{ end }}"}
            {{- else if eq $name "certificates" }}
            - {name: TRIMTAB_CLUSTER_DOMAIN, value: {{ quote $.Values.clusterDomain }}}
            {{- else if eq $name "admission" }}
            # The kubelet's port, which a managed control plane's firewall lets through.
            - {name: TRIMTAB_HTTPS_LISTEN, value: "{{ $any }}:10250"}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 9443}
            - {name: http, containerPort: 8080}
            {{- if $secure }}
            - {name: metrics, containerPort: 8444}
            {{- end }}
            {{- if eq $name "admission" }}
            - {name: webhook, containerPort: 10250}
            {{- end }}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts: [{name: token, mountPath: /var/run/trimtab, readOnly: true}]
      volumes:
        - name: token
          projected: {sources: [{serviceAccountToken: {audience: trimtab, path: token}}]}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "trimtab.podSelector" $name | nindent 14 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "trimtab.metadata" (list $ $name) | nindent 2 }}
spec:
  selector: {{- include "trimtab.podSelector" $name | nindent 4 }}
  ports:
    - {name: grpc, port: 9443, targetPort: grpc}
    - {name: metrics, port: 8080, targetPort: {{ ternary "metrics" "http" $secure }}}
    {{- if eq $name "admission" }}
    - {name: webhook, port: 443, targetPort: webhook}
    {{- end }}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "trimtab.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "trimtab.podSelector" $name | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
