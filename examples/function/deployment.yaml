# Runs a Crossplane composition function for Trimtab. Put your function's own image in.
apiVersion: v1
kind: ServiceAccount
metadata: {name: function, namespace: operators}
---
# A function reads its certificate once, so it is restarted for each new one.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: function, namespace: operators}
rules: [{apiGroups: [apps], resources: [deployments], resourceNames: [function], verbs: [get, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: function, namespace: operators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: function}
subjects: [{kind: ServiceAccount, namespace: operators, name: function}]
---
apiVersion: trimtab.io/v1alpha1
kind: Certificate
metadata: {name: function, namespace: operators}
spec:
  authority: trimtab
  secretName: function-tls
  serviceAccountName: function
  uris: ["spiffe://cluster.local/ns/operators/sa/function"]
  restart: [{kind: Deployment, name: function}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: function, namespace: operators}
spec:
  selector: {matchLabels: {app: function}}
  template:
    metadata: {labels: {app: function}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: function
          image: localhost/function:1
          env: [{name: TLS_SERVER_CERTS_DIR, value: /tls}]
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 2}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
      volumes: [{name: tls, secret: {secretName: function-tls}}]
---
apiVersion: v1
kind: Service
metadata: {name: function, namespace: operators}
spec:
  selector: {app: function}
  ports: [{port: 9443}]
---
# A function accepts any certificate of the suite's authority, which every account can get.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: function, namespace: operators}
spec:
  podSelector: {matchLabels: {app: function}}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: trimtab-system}}
          podSelector: {matchLabels: {app.kubernetes.io/component: orchestrator}}
