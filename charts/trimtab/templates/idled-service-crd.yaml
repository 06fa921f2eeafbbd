{{ include "trimtab.crd" (list . "IdledService" "idledservices" "idled" "Namespaced") }}
      additionalPrinterColumns:
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Scales the workloads behind the Service of its name to zero. Deleting it wakes them, and a NeedPods event deletes it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What to scale, and with whose rights.
              type: object
              required: [serviceAccountName, targets]
              properties:
                serviceAccountName: {{- include "trimtab.name" "Scales the workloads, and marks the Service. You need the right to impersonate it." | nindent 18 }}
                targets:
                  description: Workloads in this namespace, of any kind that has spec.replicas and the scale subresource. Cannot change.
                  type: array
                  minItems: 1
                  maxItems: 64
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: the targets cannot change; wake them first}
                  items:
                    type: object
                    required: [apiVersion, kind, name, replicas]
                    properties:
                      {{- include "trimtab.kindProperties" . | nindent 22 }}
                      name: {{- include "trimtab.name" "Its name." | nindent 24 }}
                      replicas: {description: The size that it wakes to., type: integer, format: int32, minimum: 1}
            status:
              description: Whether they are idle.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
