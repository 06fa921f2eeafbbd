# None of these writes a status. ExternalEntities, Propagations and TemplateInstances are not for viewers, since they may hold Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-view
  labels:
    {{- include "trimtab.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.aggregateRoles }}
rules:
  - apiGroups: [trimtab.io]
    resources: [buildconfigs, builds, certificates, gatewayextensions, idledservices, imagestreams, rollouts, rollouts/scale]
    verbs: [get, list, watch]
---
# Whoever may edit a namespace can already read its Secrets and impersonate its accounts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-edit
  labels:
    {{- include "trimtab.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.aggregateRoles }}
    rbac.authorization.k8s.io/aggregate-to-admin: {{ quote .Values.aggregateRoles }}
rules:
  - apiGroups: [trimtab.io]
    resources: [buildconfigs, builds, certificates, externalentities, gatewayextensions, idledservices, imagestreams,
                propagations, rollouts, rollouts/scale, templateinstances]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # So that a namespace's administrator can bind trimtab-for-builds and trimtab-for-rollouts.
  - {apiGroups: [trimtab.io], resources: [buildconfigs/finalizers, builds/finalizers, rollouts/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [create, patch, delete]}
  # A record holds the digest of a Secret, against which a viewer could test guesses.
  - {apiGroups: [trimtab.io], resources: [propagatedversions], verbs: [get, list, watch]}
---
# Never aggregated: bind it to whoever should see how the suite is set up.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-cluster-view
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - apiGroups: [trimtab.io]
    resources: [controllers, certificateauthorities, admissionhooks, memberclusters, compositeresourcedefinitions, compositions, namespacedefaults,
                buildprofiles, externalapis, gatewayconfigurations, imageregistries]
    verbs: [get, list, watch]
