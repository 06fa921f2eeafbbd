apiVersion: example.trimtab.io/v1
kind: Database
metadata: {name: orders, namespace: default}
spec:
  storageGB: 5
  writeConnectionSecretToRef: {name: orders-connection}
