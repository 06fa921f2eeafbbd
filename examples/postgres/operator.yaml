# Run reconciler.py as ../website/deployment.yaml does, with the name postgres and INVENTORY_URL set.
apiVersion: trimtab.io/v1alpha1
kind: CertificateAuthority
metadata: {name: internal}
spec: {namespaceSelector: {}}
---
apiVersion: trimtab.io/v1alpha1
kind: Controller
metadata: {name: postgres}
spec:
  parent: {apiVersion: example.trimtab.io/v1, kind: Postgres}
  children:
    - {apiVersion: v1, kind: Secret}
    - {apiVersion: v1, kind: PersistentVolumeClaim}
    - {apiVersion: v1, kind: Service}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: batch/v1, kind: CronJob}
    - {apiVersion: trimtab.io/v1alpha1, kind: Certificate}
  finalize: true
  reconciler: {address: "postgres.operators.svc:9443"}
  serviceAccount: {namespace: operators, name: postgres}
---
apiVersion: trimtab.io/v1alpha1
kind: AdmissionHook
metadata: {name: postgres}
spec:
  type: Validating
  rules: [{apiGroups: [example.trimtab.io], apiVersions: [v1], resources: [postgreses], operations: [UPDATE]}]
  handler: {address: "postgres.operators.svc:9443"}
  serviceAccount: {namespace: operators, name: postgres}
