# The reconciler as pods. Its image needs Python, the SDK's wheel, and reconciler.py in /app.
apiVersion: apps/v1
kind: Deployment
metadata: {name: websites, namespace: operators}
spec:
  replicas: 2
  selector: {matchLabels: {app: websites}}
  template:
    metadata: {labels: {app: websites}}
    spec:
      serviceAccountName: websites
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: reconciler
          image: localhost/websites:1
          command: [python, /app/reconciler.py]
          # The port opens once it has its certificate.
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: trimtab, mountPath: /var/run/trimtab, readOnly: true}]
      volumes:
        - name: trimtab
          projected: {sources: [{serviceAccountToken: {audience: trimtab, path: token}}]}
---
apiVersion: v1
kind: Service
metadata: {name: websites, namespace: operators}
spec:
  selector: {app: websites}
  ports: [{port: 9443}]
