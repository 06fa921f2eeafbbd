apiVersion: group.example.com/v1
kind: Sample
metadata:
  name: hello
spec:
  message: Hello
