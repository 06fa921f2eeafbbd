# What the orchestrator knows the reconciler by. It is renewed, and read again, with no restart.
apiVersion: trimtab.io/v1alpha1
kind: Certificate
metadata:
  name: the-operator
  namespace: the-operator
spec:
  authority: trimtab
  secretName: the-operator-tls
  serviceAccountName: the-operator
  uris: ["spiffe://TRUST_DOMAIN_NAME/ns/the-operator/sa/the-operator"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: the-operator
  namespace: the-operator
spec:
  # The reconciler keeps no state, so any replica can answer.
  replicas: 2
  selector: {matchLabels: {app: the-operator}}
  template:
    metadata: {labels: {app: the-operator}}
    spec:
      # It never calls Kubernetes.
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: reconciler
          image: IMAGE_REFERENCE
          env:
            - {name: TRIMTAB_CALLER, value: "spiffe://TRUST_DOMAIN_NAME/ns/SUITE_NAMESPACE_NAME/sa/trimtab-orchestrator"}
            - {name: TRIMTAB_TLS_DIR, value: /var/run/trimtab}
          # The port opens once it has its certificate.
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 10m, memory: 32Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: trimtab, mountPath: /var/run/trimtab, readOnly: true}]
      volumes:
        - {name: trimtab, secret: {secretName: the-operator-tls}}
---
apiVersion: v1
kind: Service
metadata:
  name: the-operator
  namespace: the-operator
spec:
  selector: {app: the-operator}
  ports: [{port: 9443}]
