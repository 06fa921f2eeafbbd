# The class "traefik": one Traefik 3.7 for each Gateway, which sees only that Gateway's namespace.
apiVersion: v1
kind: Namespace
metadata: {name: trimtab-traefik}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: provisioner, namespace: trimtab-traefik}
---
# An account can hand on only the rights that it has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: trimtab-traefik}
rules:
  - {apiGroups: [""], resources: [configmaps, namespaces, secrets, services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [backendtlspolicies/status, httproutes/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trimtab-traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-traefik}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: trimtab-traefik}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trimtab-traefik-gateways}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-for-gateways}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: trimtab-traefik}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trimtab-traefik-rollouts}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-for-rollouts}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: trimtab-traefik}]
---
apiVersion: trimtab.io/v1alpha1
kind: CertificateAuthority
metadata: {name: gateways}
spec:
  namespaceSelector: {matchLabels: {trimtab.io/gateways: traefik}}
---
apiVersion: trimtab.io/v1alpha1
kind: GatewayConfiguration
metadata: {name: traefik}
spec:
  serviceAccount: {namespace: trimtab-traefik, name: provisioner}
  namespaceSelector: {matchLabels: {trimtab.io/gateways: traefik}}
  # Traefik serves no class of another name.
  controllerName: traefik.io/gateway-controller
  proxyScope: Namespace
  authority: gateways
  dataPlane:
    serviceType: LoadBalancer
    portArgs:
      - --entrypoints.port${PORT}.address=:${PORT}
      # Until every node has taken the pod out of its Service.
      - --entrypoints.port${PORT}.transport.lifecycle.requestacceptgracetimeout=5s
    # It may not write the status of a Gateway or a class, and logs a warning each time that it tries.
    rules:
      - {apiGroups: [""], resources: [configmaps, secrets, services], verbs: [list, watch]}
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
      - {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [list, watch]}
      - {apiGroups: [gateway.networking.k8s.io], resources: [backendtlspolicies/status, httproutes/status], verbs: [update]}
    clusterRules:
      - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
      - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses], verbs: [list, watch]}
    template:
      spec:
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile: {type: RuntimeDefault}
          # Traefik matches a listener to an entry point by its port, which may be 80.
          sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]
        containers:
          - name: proxy
            image: traefik:v3.7.1
            args:
              - --global.checknewversion=false
              - --providers.kubernetesgateway.namespaces=${NAMESPACE}
              - --entrypoints.traefik.address=:19000
              - --ping
            readinessProbe: {httpGet: {path: /ping, port: 19000}, initialDelaySeconds: 2, periodSeconds: 2}
            securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec:
  controllerName: traefik.io/gateway-controller
  parametersRef: {group: trimtab.io, kind: GatewayConfiguration, name: traefik}
