{{- define "trimtab.stepCallee" -}}
address: {{- include "trimtab.address" . | nindent 2 }}
serviceAccount: {{- include "trimtab.serviceAccount" "Whose SPIFFE ID its certificate must hold; the Composition's account if unset." | nindent 2 }}
timeoutSeconds: {description: How long one call may take., type: integer, default: 30, minimum: 1, maximum: 3600}
{{- end }}
{{- include "trimtab.crd" (list . "Composition" "compositions" "comp" "Cluster") }}
      additionalPrinterColumns:
        - {name: Composite, type: string, jsonPath: .spec.compositeTypeRef.kind}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: One way to turn a composite into other objects. A change reaches every composite that uses it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: For which kind, by which steps, and with whose rights.
              type: object
              required: [compositeTypeRef, pipeline, serviceAccount]
              properties:
                compositeTypeRef:
                  description: The composite's kind, in its definition's referenceable version.
                  type: object
                  required: [apiVersion, kind]
                  properties: {{- include "trimtab.kindProperties" . | nindent 20 }}
                serviceAccount: {{- include "trimtab.serviceAccount" "What is composed, and what steps ask to see, is read and written as this account. You need the right to impersonate it." | nindent 18 }}
                writeConnectionSecretsToNamespace: {{- include "trimtab.label" "Where the connection Secret of a composite that names none goes; the account's namespace if unset." | nindent 18 }}
                pipeline:
                  description: Each step is given what those before it want.
                  type: array
                  minItems: 1
                  maxItems: 32
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                    - {rule: "self.all(one, self.exists_one(other, other.step == one.step))", message: each step needs a name of its own}
                  items:
                    type: object
                    required: [step]
                    x-kubernetes-validations:
                      - {rule: has(self.__function__) != has(self.reconciler), message: a step has either a function or a reconciler}
                      - {rule: "!has(self.credentials) || has(self.__function__)", message: credentials are for a function; a reconciler asks for the Secret}
                    properties:
                      step: {description: "Its name, for messages.", type: string, minLength: 1, maxLength: 63}
                      function:
                        description: Where a Crossplane composition function listens.
                        type: object
                        required: [address]
                        properties: {{- include "trimtab.stepCallee" . | nindent 26 }}
                      reconciler:
                        description: Where a Trimtab reconciler listens.
                        type: object
                        required: [address]
                        properties:
                          {{- include "trimtab.stepCallee" . | nindent 26 }}
                          finalize: {description: Call its Finalize before a composite goes., type: boolean}
                      input:
                        description: Passed to the step as it is.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      credentials:
                        description: Secrets whose data the function is given.
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          required: [name, secretRef]
                          properties:
                            name: {description: What the function calls it., type: string, maxLength: 253}
                            source: {description: Accepted as in Crossplane., type: string, enum: [Secret]}
                            secretRef:
                              description: The Secret.
                              type: object
                              required: [namespace, name]
                              properties:
                                namespace: {{- include "trimtab.label" "Its namespace." | nindent 34 }}
                                name: {{- include "trimtab.name" "Its name." | nindent 34 }}
            status:
              description: Whether a definition can use it.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
