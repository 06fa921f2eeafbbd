apiVersion: example.trimtab.io/v1
kind: Postgres
metadata: {name: orders}
spec: {storageGB: 5}
