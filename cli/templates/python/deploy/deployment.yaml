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
      serviceAccountName: the-operator
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: reconciler
          image: IMAGE_REFERENCE
          env:
            - {name: TRIMTAB_SUITE_NAMESPACE, value: SUITE_NAMESPACE_NAME}
          # The port opens once it has its certificate.
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 10m, memory: 64Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: trimtab, mountPath: /var/run/trimtab, readOnly: true}]
      volumes:
        # With this it gets its certificate.
        - name: trimtab
          projected: {sources: [{serviceAccountToken: {audience: trimtab, path: token}}]}
---
apiVersion: v1
kind: Service
metadata:
  name: the-operator
  namespace: the-operator
spec:
  selector: {app: the-operator}
  ports: [{port: 9443}]
