{{ include "trimtab.crd" (list . "AdmissionHook" "admissionhooks" "hook" "Cluster") }}
      additionalPrinterColumns:
        - {name: Type, type: string, jsonPath: .spec.type}
        - {name: Mode, type: string, jsonPath: .spec.mode}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Has the API server ask a handler about requests. Its registration is made and removed with it.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 55 && !self.metadata.name.contains('.')
              message: the name has at most 55 characters and no dot
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which requests, whom to ask, and what follows.
              type: object
              required: [type, rules, handler, serviceAccount]
              properties:
                type:
                  description: Only a Mutating hook may change an object. Validating hooks see the final one. Cannot change.
                  type: string
                  enum: [Validating, Mutating]
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the type cannot change; make a new AdmissionHook
                mode:
                  description: Warn tells the requester what would happen, and Audit only the logs. Neither denies or changes anything.
                  type: string
                  default: Enforce
                  enum: [Enforce, Warn, Audit]
                rules:
                  description: As in a webhook configuration. A request must match one.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    required: [apiGroups, resources]
                    properties:
                      apiGroups: {description: '"" is the core group, and "*" any.', type: array, minItems: 1, items: {type: string}}
                      apiVersions: {description: Other versions are converted to one of these., type: array, default: ["*"], minItems: 1, items: {type: string}}
                      resources: {description: Such as "pods" or "pods/status"., type: array, minItems: 1, items: {type: string}}
                      operations:
                        description: What is done to them.
                        type: array
                        default: [CREATE, UPDATE]
                        minItems: 1
                        items: {type: string, enum: [CREATE, UPDATE, DELETE, CONNECT, "*"]}
                      scope: {description: Of the resources., type: string, default: "*", enum: [Cluster, Namespaced, "*"]}
                namespaceSelector: {{- include "trimtab.selector" "Only in these namespaces. kube-system, the suite's and the handler's are always left out." | nindent 18 }}
                objectSelector: {{- include "trimtab.selector" "Only objects with these labels. An author can evade that." | nindent 18 }}
                matchConditions:
                  description: CEL, as in a webhook configuration. All must hold.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, expression]
                    properties:
                      name: {description: Shown in errors., type: string}
                      expression: {description: "It sees object, oldObject, request and authorizer.", type: string}
                timeoutSeconds: {description: How long a review may take., type: integer, default: 10, minimum: 1, maximum: 30}
                failurePolicy:
                  description: What becomes of a request when the handler or the suite fails. Only the mode Enforce ever refuses it.
                  type: string
                  default: Fail
                  enum: [Fail, Ignore]
                reinvocationPolicy:
                  description: Whether a Mutating hook is asked again after a later one has changed the object.
                  type: string
                  default: IfNeeded
                  enum: [IfNeeded, Never]
                reviewFinalizerRemoval:
                  description: Also ask about an update that only removes a deleted object's finalizers. An object that breaks the rule may then be unable to go.
                  type: boolean
                related:
                  description: Other objects to show the handler. The account needs list and watch on them in all namespaces.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, apiVersion, kind]
                    properties:
                      name: {{- include "trimtab.name" "What the handler knows them by." | nindent 24 }}
                      {{- include "trimtab.kindProperties" . | nindent 22 }}
                      labelSelector: {description: As for kubectl --selector., type: string, maxLength: 4096}
                      allNamespaces: {description: Not only those in the request's namespace., type: boolean}
                      match:
                        description: Only those that share a value with the object under review. In both pointers, "*" is every element of an array.
                        type: object
                        required: [field, from]
                        properties:
                          field: {description: A JSON pointer into the related object., type: string, maxLength: 1024}
                          from: {description: "A JSON pointer into the object under review or, for DELETE, the old one.", type: string, maxLength: 1024}
                handler:
                  description: Who implements handler.proto.
                  type: object
                  required: [address]
                  properties:
                    address: {{- include "trimtab.address" . | nindent 22 }}
                serviceAccount: {{- include "trimtab.serviceAccount" "Reads the related objects, and the handler's certificate must name it. You need the right to impersonate it." | nindent 18 }}
            status:
              description: Whether the API server calls it.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
