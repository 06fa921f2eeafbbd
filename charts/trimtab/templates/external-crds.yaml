{{- define "trimtab.path" -}}
{description: {{ . | quote }}, type: string, maxLength: 512, pattern: '^/[!-"$-~]*$'}
{{- end -}}
{{- define "trimtab.pointer" -}}
{description: {{ . | quote }}, type: string, maxLength: 256, pattern: '^/'}
{{- end -}}
{{- define "trimtab.typeName" -}}
{description: {{ . | quote }}, type: string, maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9]*$'}
{{- end -}}
{{ include "trimtab.crd" (list . "ExternalAPI" "externalapis" "xapi" "Cluster") }}
      {{- include "trimtab.root" (list "A REST service outside Kubernetes, and the types of things that it keeps. It is not deleted while it has entities." (dict "URL" ".spec.url")) | nindent 6 }}
            spec:
              description: Where it is, who may use it, and how.
              type: object
              required: [url, identity, namespaceSelector, types]
              x-kubernetes-validations:
                - {rule: "!has(self.credentials) || has(self.serviceAccount)", message: credentials need serviceAccount}
              properties:
                url: {description: What every path comes after. No redirect is followed., type: string, maxLength: 512, pattern: '^https?://[^?#]+$'}
                caBundle: {description: "PEM certificates to trust, in place of the public ones.", type: string, maxLength: 1048576}
                identity:
                  description: Goes into every entity's tag. Each cluster that uses the server needs another, and a restored one the same. Cannot change.
                  type: string
                  minLength: 1
                  maxLength: 128
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the entities could not be found again}]
                namespaceSelector: {{- include "trimtab.selector" "The namespaces that may have entities of it; {} for all." | nindent 18 }}
                serviceAccount: {{- include "trimtab.serviceAccount" "Reads the credentials. You need the right to impersonate it." | nindent 18 }}
                credentials:
                  description: What each request carries.
                  type: object
                  required: [secretName]
                  properties:
                    secretName: {{- include "trimtab.name" "A Secret in the namespace of serviceAccount." | nindent 22 }}
                    type: {description: Basic takes the keys username and password. The others take token; Plain sends it as it is., type: string, enum: [Bearer, Basic, Plain], default: Bearer}
                    header: {description: The header's name., type: string, pattern: '^[-A-Za-z0-9]{1,64}$', default: Authorization}
                checkPath: {{ include "trimtab.path" "A GET of it tests the credentials." }}
                syncPeriodSeconds: {description: How often each entity is written again., type: integer, format: int32, minimum: 1, default: 300}
                requestsPerSecond: {description: For all entities together., type: integer, format: int32, minimum: 1, default: 20}
                types:
                  description: Parents come before their dependents.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, id, path]
                    properties:
                      name: {{ include "trimtab.typeName" "What entities call it." }}
                      id:
                        description: Server if the server chooses it; Derived for a UUID made from the tag; Name for the entity's name; None for a link between its parents.
                        type: string
                        enum: [Server, Derived, Name, None]
                      path: {{ include "trimtab.path" "Of one thing, with ${id} and its parents' names as variables." }}
                      collection: {{ include "trimtab.path" "A POST to it creates one. If unset, a PUT to its path does." }}
                      update: {description: The method that overwrites one., type: string, enum: [PUT, PATCH], default: PUT}
                      idField: {description: A JSON pointer to the ID in an answer. Entities may not set it., type: string, maxLength: 256, pattern: '^/', default: /id}
                      tag:
                        description: Where a thing carries its entity's tag.
                        type: object
                        required: [field]
                        properties:
                          field: {{ include "trimtab.pointer" "A JSON pointer." }}
                          list: {description: The tag is one of a list there., type: boolean}
                      find:
                        description: How to list the things that may have a tag.
                        type: object
                        required: [path]
                        properties:
                          path: {{ include "trimtab.path" "With ${tag} if the server can filter." }}
                          items: {{ include "trimtab.pointer" "Where the answer has the list, unless it is one." }}
                          next: {{ include "trimtab.pointer" "Where it has a link to the next page." }}
                      scope: {{ include "trimtab.path" "What the paths of all its descendants begin with, with ${id}." }}
                      fixed: {{ include "trimtab.free" "Fields that go on top of an entity's, with ${id}." }}
                      required: {{- include "trimtab.strings" "JSON pointers to fields that an entity must have, such as a key that the server would make anew on each write." | nindent 24 }}
                      settable: {{- include "trimtab.strings" "Names of the only fields that an entity may set; any if unset." | nindent 24 }}
                      createOnly: {{- include "trimtab.strings" "Names of fields that an update leaves out." | nindent 24 }}
                      parents:
                        description: The entities that one may refer to.
                        type: array
                        maxItems: 8
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items:
                          type: object
                          required: [name, type]
                          properties:
                            name: {{ include "trimtab.typeName" "Its key in an entity's parents, and its variable in paths." }}
                            type: {{ include "trimtab.typeName" "Its type." }}
                            optional: {description: An entity may leave it out., type: boolean}
                            field: {{ include "trimtab.pointer" "Where the body gets its ID." }}
                            onDelete: {description: Block holds the parent's deletion up. Cascade deletes this entity first., type: string, enum: [Block, Cascade], default: Block}
            status: {{- include "trimtab.verdict" . | nindent 14 }}
---
{{ include "trimtab.crd" (list . "ExternalEntity" "externalentities" "xe" "Namespaced") }}
      {{- include "trimtab.root" (list "One thing on an ExternalAPI's server, which is kept as it is here." (dict "API" ".spec.api" "Type" ".spec.type" "ID" ".status.id")) | nindent 6 }}
            spec:
              description: What it is. Its api, type, remoteName and parents cannot change.
              type: object
              required: [api, type]
              x-kubernetes-validations:
                - rule: >-
                    self.api == oldSelf.api && self.type == oldSelf.type &&
                    has(self.remoteName) == has(oldSelf.remoteName) && (!has(self.remoteName) || self.remoteName == oldSelf.remoteName) &&
                    has(self.parents) == has(oldSelf.parents) && (!has(self.parents) || self.parents == oldSelf.parents)
                  message: api, type, remoteName and parents say where it is on the server, and cannot change; make a new entity
                - {rule: "!has(self.valuesFrom) || has(self.serviceAccountName)", message: valuesFrom needs serviceAccountName}
              properties:
                api: {{- include "trimtab.name" "The ExternalAPI." | nindent 18 }}
                type: {{ include "trimtab.typeName" "One of its types." }}
                remoteName: {description: "For a type whose id is Name, in place of this object's name.", type: string, minLength: 1, maxLength: 253}
                parents:
                  description: Entities in this namespace, by the names that its type gives them.
                  type: object
                  maxProperties: 8
                  additionalProperties: {type: string, minLength: 1, maxLength: 253}
                fields: {{ include "trimtab.free" "The body to send." }}
                valuesFrom:
                  description: Fields whose text is in a Secret.
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required: [field, secretKeyRef]
                    properties:
                      field: {{ include "trimtab.pointer" "A JSON pointer into the body." }}
                      secretKeyRef:
                        description: In this namespace.
                        type: object
                        required: [name, key]
                        properties:
                          name: {{- include "trimtab.name" "The Secret." | nindent 28 }}
                          key: {{ include "trimtab.text" "Its key." }}
                serviceAccountName: {{- include "trimtab.name" "Reads those Secrets. You need the right to impersonate it." | nindent 18 }}
                deletionPolicy: {description: Retain leaves it on the server., type: string, enum: [Delete, Retain], default: Delete}
            status:
              description: Where it is on the server.
              type: object
              properties:
                id: {description: Its ID there., type: string}
                parents: {description: Those of its parents., type: object, additionalProperties: {type: string}}
                scope: {description: What its path begins with., type: string}
                tag: {description: Its identity tag., type: string}
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
