apiVersion: trimtab.io/v1alpha1
kind: Controller
metadata:
  name: websites
spec:
  parent: {apiVersion: example.trimtab.io/v1, kind: Website}
  children:
    - {apiVersion: v1, kind: ConfigMap}
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: v1, kind: Service}
  reconciler: {address: "websites.operators.svc:9443"}
  serviceAccount: {namespace: operators, name: websites}
