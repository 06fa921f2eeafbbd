apiVersion: trimtab.io/v1alpha1
kind: Propagation
metadata: {name: greeting, namespace: default}
spec:
  serviceAccountName: deployer
  resources:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {text: hello}}
  placement:
    clusterSelector: {matchLabels: {env: sandbox}}
  overrides:
    - clusterName: member-1
      target: {kind: ConfigMap, name: greeting}
      patches: [{op: replace, path: /data/text, value: bonjour}]
