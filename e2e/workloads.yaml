# What users run on the suite: nginx with a Certificate, and a Propagation.
apiVersion: trimtab.io/v1alpha1
kind: CertificateAuthority
metadata: {name: internal}
spec:
  bundle: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}
  rotation: {overlap: 2s, settle: 3s}
---
apiVersion: trimtab.io/v1alpha1
kind: Certificate
metadata: {name: secure, namespace: default}
spec:
  authority: internal
  secretName: secure-tls
  dnsNames: [secure.default.svc]
  duration: 1h
  serviceAccountName: deployer
  restart: [{kind: Deployment, name: secure}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, namespace: default, name: deployer}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: secure, namespace: default}
data:
  tls.conf: |
    server {
      listen 443 ssl;
      ssl_certificate /tls/tls.crt;
      ssl_certificate_key /tls/tls.key;
      return 200 "secure";
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: secure, namespace: default}
spec:
  selector: {matchLabels: {app: secure}}
  template:
    metadata: {labels: {app: secure}}
    spec:
      containers:
        - name: nginx
          image: NGINX
          readinessProbe: {tcpSocket: {port: 443}, periodSeconds: 1}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts: [{name: tls, mountPath: /tls}, {name: site, mountPath: /etc/nginx/sites}]
      volumes: [{name: tls, secret: {secretName: secure-tls}}, {name: site, configMap: {name: secure}}]
---
apiVersion: v1
kind: Service
metadata: {name: secure, namespace: default}
spec: {selector: {app: secure}, ports: [{port: 443}]}
---
apiVersion: trimtab.io/v1alpha1
kind: Propagation
metadata: {name: copy, namespace: default}
spec:
  serviceAccountName: deployer
  resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {text: first}}]
  placement: {clusters: [{name: itself}]}
