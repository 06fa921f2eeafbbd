apiVersion: trimtab.io/v1alpha1
kind: AdmissionHook
metadata:
  name: unique-hosts
spec:
  type: Validating
  rules:
    - apiGroups: [networking.k8s.io]
      apiVersions: [v1]
      resources: [ingresses]
      operations: [CREATE, UPDATE]
  related:
    - name: same-host
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      allNamespaces: true
      match: {field: "/spec/rules/*/host", from: "/spec/rules/*/host"}
  handler: {address: "unique-hosts.operators.svc:9443"}
  serviceAccount: {namespace: operators, name: unique-hosts}
