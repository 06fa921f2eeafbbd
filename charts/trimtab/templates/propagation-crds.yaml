{{- range $namespaced := list true false }}
---
{{- if $namespaced }}
{{ include "trimtab.crd" (list $ "Propagation" "propagations" "tprop" "Namespaced") }}
{{- else }}
{{ include "trimtab.crd" (list $ "ClusterPropagation" "clusterpropagations" "tcprop" "Cluster") }}
{{- end }}
      additionalPrinterColumns:
        - {name: Revision, type: integer, jsonPath: .metadata.generation}
        - {name: Members, type: string, jsonPath: .status.readyMembers}
        {{- include "trimtab.columns" $ | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Keeps copies of objects on member clusters. They are deleted with it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63}
            spec:
              description: What goes where.
              type: object
              required: [{{ ternary "serviceAccountName" "serviceAccount" $namespaced }}, resources, placement]
              properties:
                {{- if $namespaced }}
                serviceAccountName: {{- include "trimtab.name" "Whose rights on the members are used. You need the right to impersonate it." | nindent 18 }}
                {{- else }}
                serviceAccount: {{- include "trimtab.serviceAccount" "Whose rights on the members are used. You need the right to impersonate it." | nindent 18 }}
                {{- end }}
                resources:
                  description: Manifests{{ if $namespaced }} of objects in this namespace{{ end }}. The copies of one that you take out are deleted.
                  type: array
                  minItems: 1
                  maxItems: 256
                  items:
                    type: object
                    required: [apiVersion, kind, metadata]
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      {{- include "trimtab.kindProperties" $ | nindent 22 }}
                      metadata:
                        description: As in any manifest.
                        type: object
                        required: [name]
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name: {description: Its name., type: string, minLength: 1, maxLength: 253}
                          namespace: {description: Its namespace., type: string, maxLength: 63}
                placement:
                  description: Which members get copies. With both fields, a member must satisfy both.
                  type: object
                  anyOf: [{required: [clusters]}, {required: [clusterSelector]}]
                  properties:
                    clusters:
                      description: By name. An empty list removes every copy at once.
                      type: array
                      maxItems: 1000
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {{- include "trimtab.label" "A MemberCluster." | nindent 28 }}
                    clusterSelector: {{- include "trimtab.selector" "By the labels of MemberClusters. An empty one selects all." | nindent 22 }}
                overrides:
                  description: Changes for single members, applied in order.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [clusterName, patches]
                    properties:
                      clusterName: {{- include "trimtab.label" "A MemberCluster." | nindent 24 }}
                      target: {{- include "trimtab.target" "Which resources it changes. All if unset." | nindent 24 }}
                      patches:
                        description: An RFC 6902 JSON patch.
                        type: array
                        maxItems: 128
                        items:
                          type: object
                          required: [op, path]
                          properties:
                            op: {description: The operation., type: string, enum: [add, remove, replace, move, copy, test]}
                            path: {description: A JSON pointer such as /spec/replicas., type: string, maxLength: 1024, pattern: '^/'}
                            from: {description: For move and copy., type: string, maxLength: 1024, pattern: '^/'}
                            value: {description: "For add, replace and test.", nullable: true, x-kubernetes-preserve-unknown-fields: true}
                retainedFields:
                  description: Fields that are set when a copy is created and are then the member's, unless an override sets them.
                  type: array
                  maxItems: 256
                  items:
                    type: object
                    required: [paths]
                    properties:
                      target: {{- include "trimtab.target" "Which resources have them. All if unset." | nindent 24 }}
                      paths:
                        description: JSON pointers such as /spec/replicas. None may lead into a list.
                        type: array
                        maxItems: 32
                        items: {type: string, maxLength: 1024, pattern: '^/'}
                adopt: {description: Take over objects that already exist on a member and are nobody's., type: boolean}
                keepOnDelete: {description: Leave the copies in place when this is deleted., type: boolean}
            status:
              description: What each member has.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" $ | nindent 18 }}
                observedGeneration: {description: The revision that this describes., type: integer, format: int64}
                readyMembers: {description: Ready of selected., type: string}
                members:
                  description: The selected members, and those that still have copies to lose.
                  type: array
                  items:
                    type: object
                    required: [name, ready]
                    properties:
                      name: {description: The MemberCluster., type: string}
                      ready: {description: Whether its copies are ready at the current revision., type: string, enum: ["True", "False", Unknown]}
                      reason: {description: Why not as one word., type: string}
                      message: {description: Why not., type: string}
                      appliedRevision: {description: The last generation of this object that it had in full., type: integer, format: int64}
                      readyRevision: {description: The last generation at which its copies were ready., type: integer, format: int64}
                      evidenceTime: {{ include "trimtab.time" "Since when a watch has shown this or, if ready is Unknown, when the member was last seen." }}
{{- end }}
