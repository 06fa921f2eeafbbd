apiVersion: trimtab.io/v1alpha1
kind: Composition
metadata: {name: postgres}
spec:
  compositeTypeRef: {apiVersion: example.trimtab.io/v1, kind: XDatabase}
  serviceAccount: {namespace: operators, name: databases}
  pipeline:
    - step: postgres
      reconciler: {address: "databases.operators.svc:9443"}
      input: {image: postgres}
