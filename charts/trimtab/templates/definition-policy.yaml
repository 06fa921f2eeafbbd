{{- if and .Values.orchestrator.enabled .Values.orchestrator.controllers.claims }}
# A deletion cannot be taken back, so one that would take instances along is refused
# outright. The definition's finalizer covers those that its status does not show yet.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trimtab-definitions-in-use
  labels: {{- include "trimtab.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [trimtab.io], apiVersions: ["*"], resources: [compositeresourcedefinitions], operations: [DELETE]}
  validations:
    - expression: >-
        oldObject.spec.onDelete == 'DeleteInstances' ||
        request.?options.?propagationPolicy.orValue('') == 'Orphan' ||
        !oldObject.?status.?conditions.orValue([]).exists(it, it.type == 'InUse' && it.status == 'True')
      message: it still has claims or composites. Delete them first, or set spec.onDelete to DeleteInstances
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trimtab-definitions-in-use
  labels: {{- include "trimtab.labels" . | nindent 4 }}
spec:
  policyName: trimtab-definitions-in-use
  validationActions: [Deny]
{{- end }}
