{{- define "trimtab.kindNames" -}}
description: {{ . | quote }}
type: object
required: [kind, plural]
x-kubernetes-validations:
  - {rule: self == oldSelf, message: the names cannot change}
properties:
  kind: {description: As in a manifest., type: string, maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9]*$'}
  plural: {description: "As in a URL, in lower case.", type: string, maxLength: 63, pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'}
  singular: {description: The kind in lower case if unset., type: string, maxLength: 63}
  listKind: {description: The kind with List at its end if unset., type: string, maxLength: 63}
  shortNames: {description: For kubectl., type: array, maxItems: 16, items: {type: string, maxLength: 63}}
  categories: {description: For kubectl., type: array, maxItems: 16, items: {type: string, maxLength: 63}}
{{- end }}
{{- define "trimtab.compositionRef" -}}
description: {{ . | quote }}
type: object
required: [name]
properties:
  name: {{- include "trimtab.name" "Its name." | nindent 4 }}
{{- end }}
{{- include "trimtab.crd" (list . "CompositeResourceDefinition" "compositeresourcedefinitions" "xrd" "Cluster") }}
      additionalPrinterColumns:
        - {name: Established, type: string, jsonPath: '.status.conditions[?(@.type=="Established")].status'}
        - {name: Offered, type: string, jsonPath: '.status.conditions[?(@.type=="Offered")].status'}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Defines a composite kind and, optionally, a claim for it. Their CRDs and controllers follow. It has the fields of Crossplane v1's.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name == self.spec.names.plural + '.' + self.spec.group
              message: metadata.name must be spec.names.plural, a dot and spec.group
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The kinds and their schemas.
              type: object
              required: [group, names, versions]
              x-kubernetes-validations:
                - {rule: "!has(oldSelf.claimNames) || has(self.claimNames)", message: claimNames cannot be removed}
                - rule: "!has(oldSelf.enforcedCompositionRef) || (has(self.enforcedCompositionRef) && self.enforcedCompositionRef == oldSelf.enforcedCompositionRef)"
                  message: enforcedCompositionRef cannot change
              properties:
                group:
                  {{- include "trimtab.name" "The API group of both kinds. Cannot change." | nindent 18 }}
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: the group cannot change}
                names: {{- include "trimtab.kindNames" "Of the composite, which is cluster-scoped. Cannot change." | nindent 18 }}
                claimNames: {{- include "trimtab.kindNames" "Of the claim, which is namespaced. It can be added, but not changed." | nindent 18 }}
                connectionSecretKeys: {{- include "trimtab.strings" "The connection details that are published; all if there are none here." | nindent 18 }}
                defaultCompositionRef: {{- include "trimtab.compositionRef" "For a composite with no reference and no selector." | nindent 18 }}
                enforcedCompositionRef: {{- include "trimtab.compositionRef" "For every composite, whatever it asks for. Cannot change." | nindent 18 }}
                defaultCompositeDeletePolicy:
                  description: The default of a claim's compositeDeletePolicy.
                  type: string
                  enum: [Background, Foreground]
                  default: Background
                defaultCompositionUpdatePolicy:
                  description: The default of a composite's compositionUpdatePolicy. One with Manual is not composed.
                  type: string
                  enum: [Automatic, Manual]
                  default: Automatic
                onDelete:
                  description: What deleting this does while it has claims or composites. Refuse keeps everything. DeleteInstances deletes them, and all that they composed.
                  type: string
                  enum: [Refuse, DeleteInstances]
                  default: Refuse
                pruneBrake: {{- include "trimtab.pruneBrake" . | nindent 18 }}
                metadata: {{- include "trimtab.decoration" "For both CRDs." | nindent 18 }}
                conversion:
                  description: As in a CRD.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                versions:
                  description: Both kinds have them all.
                  type: array
                  minItems: 1
                  maxItems: 32
                  x-kubernetes-validations:
                    - {rule: "self.exists_one(it, it.referenceable)", message: exactly one version must be referenceable}
                  items:
                    type: object
                    required: [name, served, referenceable, schema]
                    properties:
                      name: {{- include "trimtab.label" "Such as v1." | nindent 24 }}
                      served: {description: Whether the API server serves it., type: boolean}
                      referenceable: {description: "Whether it is the one that is stored and watched, and that Compositions name.", type: boolean}
                      deprecated: {description: Whether clients are warned., type: boolean}
                      deprecationWarning: {description: What they are told., type: string, maxLength: 256}
                      additionalPrinterColumns:
                        description: As in a CRD.
                        type: array
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      schema:
                        description: Your fields.
                        type: object
                        required: [openAPIV3Schema]
                        properties:
                          openAPIV3Schema:
                            description: As in a CRD. What it says of spec and status is used.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the orchestrator sees.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
                controllers:
                  description: The kinds that controllers run for.
                  type: object
                  properties:
                    compositeResourceType:
                      description: The composite's.
                      type: object
                      properties: {{- include "trimtab.kindProperties" . | nindent 24 }}
                    compositeResourceClaimType:
                      description: The claim's.
                      type: object
                      properties: {{- include "trimtab.kindProperties" . | nindent 24 }}
