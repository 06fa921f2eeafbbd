apiVersion: trimtab.io/v1alpha1
kind: NamespaceDefaults
metadata: {name: team}
spec:
  namespaceSelector: {matchLabels: {example.trimtab.io/defaults: team}}
  serviceAccount: {namespace: operators, name: namespace-defaults}
  serviceAccounts: [builder, deployer]
  roleBindings:
    - {name: builders, clusterRole: view, serviceAccounts: [builder]}
    - {name: deployers, clusterRole: edit, serviceAccounts: [deployer]}
  pullSecrets:
    - name: registry
      source: {namespace: operators, name: registry}
      serviceAccounts: [default, builder, deployer]
  releaseFinalizer: openshift.io/origin
