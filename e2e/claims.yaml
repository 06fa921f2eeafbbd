# A Database that a Crossplane function composes.
{apiVersion: v1, kind: ConfigMap, metadata: {name: zone, namespace: operators}, data: {domain: example.org}}
---
{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: operators}, stringData: {token: sesame}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: databases-view, namespace: operators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, namespace: operators, name: databases}]
---
apiVersion: trimtab.io/v1alpha1
kind: Composition
metadata: {name: hosted}
spec:
  compositeTypeRef: {apiVersion: example.trimtab.io/v1, kind: XDatabase}
  serviceAccount: {namespace: operators, name: databases}
  pipeline:
    - step: compose
      function: {address: "function.operators.svc:9443", serviceAccount: {namespace: operators, name: function}}
      input: {prefix: db}
      credentials: [{name: cloud, source: Secret, secretRef: {namespace: operators, name: cloud}}]
