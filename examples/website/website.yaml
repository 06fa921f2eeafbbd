apiVersion: example.trimtab.io/v1
kind: Website
metadata:
  name: hello
  namespace: default
spec:
  content: <h1>Hello from Trimtab</h1>
