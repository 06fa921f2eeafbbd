{{- define "trimtab.plane" -}}
template: {{ include "trimtab.free" "A pod template. Its first container is the program." }}
replicas: {description: How many pods., type: integer, format: int32, minimum: 1, default: 1}
rules: {{ include "trimtab.freeList" "RBAC rules for its account, in the Gateway's namespace." }}
clusterRules: {{ include "trimtab.freeList" "The same in all. Whoever may run a pod beside the Gateway has these rights." }}
{{- end -}}
{{ include "trimtab.crd" (list . "GatewayConfiguration" "gatewayconfigurations" "tgc" "Cluster") }}
      {{- include "trimtab.root" (list "What to provision for each Gateway of the classes that point at it." dict) | nindent 6 }}
            spec:
              description: In any text, ${GATEWAY}, ${NAMESPACE}, ${SERVICE} and ${ADMIN_SERVICE} stand for those names.
              type: object
              required: [serviceAccount, namespaceSelector, authority, dataPlane]
              properties:
                serviceAccount: {{- include "trimtab.serviceAccount" "Makes everything, and reads routes and Secrets. You need the right to impersonate it." | nindent 18 }}
                namespaceSelector: {{- include "trimtab.selector" "The namespaces that may have such Gateways; {} for all." | nindent 18 }}
                controllerName: {description: What its classes must have as theirs., type: string, maxLength: 253, default: trimtab.io/gateway}
                proxyScope:
                  description: Namespace says that the proxy sees only its own namespace, and serves every Gateway there, so that there may be only one.
                  type: string
                  enum: [Cluster, Namespace]
                  default: Cluster
                authority: {{- include "trimtab.name" "The CertificateAuthority of the planes' own certificates, which are mounted at /var/run/gateway/tls." | nindent 18 }}
                dataPlane:
                  description: The proxy, which runs as a Rollout.
                  type: object
                  required: [template]
                  properties:
                    {{- include "trimtab.plane" . | nindent 20 }}
                    strategy: {{- include "trimtab.strategy" . | nindent 22 }}
                    serviceType: {description: Of its Service., type: string, enum: [LoadBalancer, NodePort, ClusterIP], default: LoadBalancer}
                    serviceAnnotations: {description: For its Service., type: object, additionalProperties: {type: string}}
                    targetPorts:
                      description: Where the proxy listens; on each listener's own port if unset.
                      type: object
                      properties:
                        HTTP: {description: For all HTTP listeners., type: integer, minimum: 1, maximum: 65535}
                        HTTPS: {description: For all HTTPS listeners., type: integer, minimum: 1, maximum: 65535}
                    portArgs: {{- include "trimtab.strings" "Arguments that are added for each port of a listener, with ${PORT} and ${PROTOCOL}." | nindent 22 }}
                    adminPort: {description: "It gets a headless Service, and only the control plane may reach it.", type: integer, minimum: 1, maximum: 65535}
                    openPorts: {description: "Others that the NetworkPolicy leaves open, such as for metrics.", type: array, maxItems: 16, items: {type: integer, minimum: 1, maximum: 65535}}
                    autoscaling: {{ include "trimtab.free" "The spec of a HorizontalPodAutoscaler, without its target." }}
                    disruptionBudget: {{ include "trimtab.free" "The spec of a PodDisruptionBudget, without its selector." }}
                controlPlane:
                  description: What configures the proxy, if it does not do that itself. It runs as a Deployment.
                  type: object
                  required: [template]
                  properties: {{- include "trimtab.plane" . | nindent 20 }}
                plugins:
                  description: Files from OCI artifacts, for the data plane.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, image, mountPath]
                    properties:
                      name: {description: A name for it., type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$'}
                      image: {{ include "trimtab.text" "The artifact. Each Gateway pulls it once, so name a digest or a tag that does not move." }}
                      mountPath: {{ include "trimtab.text" "The folder that gets its files." }}
                      pullSecret: {{- include "trimtab.name" "A Secret in the namespace of serviceAccount." | nindent 24 }}
                extensions:
                  description: GatewayExtensions that each Gateway must have beside it.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: set
                  items: {type: string, pattern: '^[a-z]([-a-z0-9]{0,46}[a-z0-9])?$'}
            status: {{- include "trimtab.verdict" . | nindent 14 }}
---
{{ include "trimtab.crd" (list . "GatewayExtension" "gatewayextensions" "tgx" "Namespaced") }}
      {{- include "trimtab.root" (list "Variables and a certificate for the data planes in its namespace whose configuration names it. It is not deleted while one uses it." dict 48) | nindent 6 }}
            spec:
              description: What it adds.
              type: object
              properties:
                env: {{ include "trimtab.freeList" "As in a container. The configuration's own go first." }}
                certificateSecret: {{- include "trimtab.name" "A Secret, which is mounted at /var/run/gateway/extensions/NAME." | nindent 18 }}
            status: {{- include "trimtab.verdict" . | nindent 14 }}
