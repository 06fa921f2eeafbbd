{{ include "trimtab.crd" (list . "TemplateInstance" "templateinstances" "tinst" "Namespaced") }}
      additionalPrinterColumns:
        - {name: Template, type: string, jsonPath: .spec.template.metadata.name}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Makes the objects of an OpenShift Template, once. Deleting it deletes them.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: self.metadata.name.size() <= 242, message: "the name has at most 242 characters, because a Secret's is made from it"}
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What to make, and with whose rights. An edit counts until all its objects exist, and changes none that does.
              type: object
              required: [serviceAccountName, template]
              properties:
                serviceAccountName: {{- include "trimtab.name" "Reads the Secret, and makes and deletes the objects. You need the right to impersonate it." | nindent 18 }}
                secret:
                  description: A Secret in this namespace whose keys give parameters their values.
                  type: object
                  required: [name]
                  properties:
                    name: {{- include "trimtab.name" "Its name." | nindent 22 }}
                template:
                  description: A Template, unchanged.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              description: How far it has come.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
                objects:
                  description: What it has made.
                  type: array
                  items:
                    type: object
                    properties:
                      group: {description: Its API group., type: string}
                      kind: {description: Its kind., type: string}
                      namespace: {description: Its namespace., type: string}
                      name: {description: Its name., type: string}
