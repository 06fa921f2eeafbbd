{{- define "trimtab.accountNames" -}}
description: {{ . | quote }}
type: array
minItems: 1
maxItems: 64
x-kubernetes-list-type: set
items: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
{{- end }}
{{- include "trimtab.crd" (list . "NamespaceDefaults" "namespacedefaults" "nsdefaults" "Cluster") }}
      additionalPrinterColumns:
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Keeps accounts, role bindings and image pull Secrets in the namespaces that it selects.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: self.metadata.name.size() <= 48, message: "the name has at most 48 characters, because it is in a label of all that it makes"}
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Where, what, and with whose rights.
              type: object
              required: [namespaceSelector, serviceAccount]
              properties:
                namespaceSelector: {{- include "trimtab.selector" "The namespaces; {} selects all. Whoever can label one can get its pull Secrets." | nindent 18 }}
                serviceAccount: {{- include "trimtab.serviceAccount" "Every read and write is done as this account. You need the right to impersonate it." | nindent 18 }}
                serviceAccounts: {{- include "trimtab.accountNames" "Made where they are missing, and never changed or deleted." | nindent 18 }}
                roleBindings:
                  description: Made where no binding has the name. One whose subjects are emptied is left so.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, clusterRole, serviceAccounts]
                    properties:
                      name: {description: Of the RoleBinding., type: string, minLength: 1, maxLength: 253}
                      clusterRole: {description: The role that it gives., type: string, minLength: 1, maxLength: 253}
                      serviceAccounts:
                        description: Accounts of the namespace; "*" stands for all of them.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items: {type: string, maxLength: 253, pattern: '^(\*|[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$'}
                pullSecrets:
                  description: Copies that follow their source.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, source]
                    properties:
                      name: {{- include "trimtab.name" "Of the copy." | nindent 24 }}
                      source:
                        description: A Secret of the type kubernetes.io/dockerconfigjson or dockercfg.
                        type: object
                        required: [namespace, name]
                        properties:
                          namespace: {{- include "trimtab.label" "Its namespace." | nindent 28 }}
                          name: {{- include "trimtab.name" "Its name." | nindent 28 }}
                      serviceAccounts:
                        {{- include "trimtab.accountNames" "Whose imagePullSecrets it is added to." | nindent 24 }}
                        default: [default]
                releaseFinalizer:
                  description: Taken out of each selected namespace's spec.finalizers, such as openshift.io/origin. Nothing is cleaned up for it.
                  type: string
                  maxLength: 317
                  x-kubernetes-validations:
                    - {rule: "self.contains('/')", message: "only a finalizer with a domain can be released; the one named kubernetes empties the namespace"}
            status:
              description: What the orchestrator sees.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
