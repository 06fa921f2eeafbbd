# The suite acts as the account that an object names. This makes sure that whoever
# wrote the name could have done so directly. It holds while the suite is down,
# and stays after an uninstall, as the CRDs do.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trimtab-impersonation
  labels: {{- include "trimtab.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [trimtab.io]
        apiVersions: ["*"]
        resources: [controllers, certificates, admissionhooks, compositions, propagations, clusterpropagations,
                    idledservices, namespacedefaults, templateinstances,
                    imagestreams, builds, buildconfigs, rollouts, gatewayconfigurations, externalapis, externalentities]
        operations: [CREATE, UPDATE]
  matchConditions:
    - {name: names-an-account, expression: has(object.spec.serviceAccount) || has(object.spec.serviceAccountName)}
  variables:
    - name: account
      expression: >-
        has(object.spec.serviceAccount) ? object.spec.serviceAccount :
        dyn({'namespace': string(object.metadata['namespace']), 'name': string(object.spec.serviceAccountName)})
    # What a built-in controller remembers steers the account as much as the spec does.
    - name: sameState
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:{{ .Release.Namespace }}:trimtab-') ||
        (has(object.metadata.annotations) && 'trimtab.io/state' in object.metadata.annotations ?
        object.metadata.annotations['trimtab.io/state'] : '') ==
        (has(oldObject.metadata.annotations) && 'trimtab.io/state' in oldObject.metadata.annotations ?
        oldObject.metadata.annotations['trimtab.io/state'] : '')
    # A BuildConfig's account makes Builds, and a GatewayConfiguration's makes Rollouts.
    - name: namesItself
      expression: >-
        request.resource.resource in ['builds', 'rollouts'] &&
        request.userInfo.username == 'system:serviceaccount:' + variables.account['namespace'] + ':' + variables.account.name
  validations:
    - expression: >-
        (oldObject != null && object.spec == oldObject.spec && variables.sameState) || variables.namesItself ||
        authorizer.group('').resource('serviceaccounts')
        .namespace(variables.account['namespace']).name(variables.account.name)
        .check('impersonate').allowed()
      messageExpression: >-
        request.userInfo.username + ' may not impersonate the ServiceAccount ' +
        variables.account['namespace'] + '/' + variables.account.name + ', which the spec names'
      reason: Forbidden
    - expression: >-
        !has(object.spec.delegates) || !object.spec.delegates || (oldObject != null && object.spec == oldObject.spec) ||
        authorizer.group('').resource('serviceaccounts')
        .namespace(has(object.spec.watchNamespace) ? object.spec.watchNamespace : '').check('impersonate').allowed()
      messageExpression: >-
        request.userInfo.username + ' may not impersonate every ServiceAccount, which spec.delegates amounts to'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trimtab-impersonation
  labels: {{- include "trimtab.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: trimtab-impersonation
  validationActions: [Deny]
