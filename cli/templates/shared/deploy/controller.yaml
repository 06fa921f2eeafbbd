apiVersion: trimtab.io/v1alpha1
kind: Controller
metadata:
  name: the-operator
spec:
  parent: {apiVersion: group.example.com/v1, kind: Sample}
  children:
    - {apiVersion: v1, kind: ConfigMap}
  reconciler: {address: "the-operator.the-operator.svc:9443"}
  serviceAccount: {namespace: the-operator, name: the-operator}
