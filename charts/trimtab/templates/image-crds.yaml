{{ include "trimtab.crd" (list . "ImageRegistry" "imageregistries" "tregistry" "Cluster") }}
      {{- include "trimtab.root" (list "Allows the orchestrator to read from one OCI registry." (dict "Host" ".spec.host")) | nindent 6 }}
            spec:
              description: The registry, and the other servers that it sends callers to.
              type: object
              required: [host]
              properties:
                host: {description: "As images' names have it, with the port if they have one.", type: string, maxLength: 259, pattern: '^[-a-z0-9.:\[\]]+$'}
                url: {{ include "trimtab.text" "What comes before /v2/, if that is not https://HOST. Plain http:// is taken only if it is written here." }}
                alsoAllow: {{- include "trimtab.strings" "Its token service, and where it redirects to, as https://HOST[:PORT] or https://*.DOMAIN. The token service is sent tenants' passwords." | nindent 18 }}
                caBundle: {description: "PEM certificates to trust, in place of the public ones.", type: string, maxLength: 1048576}
                requestsPerSecond: {description: For all namespaces together., type: integer, format: int32, minimum: 1, default: 10}
            status: {{- include "trimtab.verdict" . | nindent 14 }}
---
{{ include "trimtab.crd" (list . "ImageStream" "imagestreams" "tis" "Namespaced") }}
      {{- include "trimtab.root" (list "Named tags that each stand for one digest, with their history. Workloads, builds and Rollouts follow them." dict) | nindent 6 }}
            spec:
              description: Where its tags come from.
              type: object
              x-kubernetes-validations:
                - rule: has(self.serviceAccountName) || !(has(self.pullSecrets) || has(self.triggerNamespaces))
                  message: pullSecrets and triggerNamespaces need serviceAccountName
              properties:
                serviceAccountName: {{- include "trimtab.name" "Reads the pull Secrets, and updates workloads. You need the right to impersonate it." | nindent 18 }}
                pullSecrets: {description: Names of Secrets with logins., type: array, maxItems: 16, items: {type: string, minLength: 1, maxLength: 253}}
                triggerNamespaces: {description: Other namespaces whose workloads it updates., type: array, maxItems: 50, items: {type: string, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}}
                dockerImageRepository: {description: "A repository whose tags, up to 100, are all imported once.", type: string, maxLength: 384, pattern: '^([^@/]+/)*[^@/:]+$'}
                outputRepository: {description: Where builds push its tags., type: string, maxLength: 384, pattern: '^([^@/]+/)*[^@/:]+$'}
                historyLimit: {description: How many images each tag lists., type: integer, minimum: 1, maximum: 20, default: 10}
                tags:
                  description: Those that are imported.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, from]
                    properties:
                      name: {description: The tag in this stream., type: string, pattern: '^[A-Za-z0-9_][-A-Za-z0-9_.]{0,127}$'}
                      from:
                        description: Its source.
                        type: object
                        required: [name]
                        properties:
                          kind: {description: What the name is of., type: string, enum: [DockerImage]}
                          name: {description: "An image, by tag or by digest.", type: string, minLength: 1, maxLength: 512}
                      reference: {description: "Pass the name on as it is, and call no registry.", type: boolean}
                      generation: {description: Change it to import the tag again., type: integer, format: int64}
                      importPolicy:
                        description: When and what to import.
                        type: object
                        properties:
                          scheduled: {description: Look again after each interval., type: boolean}
                          intervalSeconds: {description: How often., type: integer, format: int32, minimum: 1, default: 900}
                          platform: {description: "Of an index, take only this image, such as linux/arm64.", type: string, maxLength: 64, pattern: '^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9]+)?$'}
            status:
              description: What each tag stands for.
              type: object
              properties:
                tags:
                  description: By name.
                  type: array
                  items:
                    type: object
                    properties:
                      tag: {description: Its name., type: string}
                      source: {description: What was last imported., type: string}
                      error: {description: Why the last try failed., type: string}
                      items:
                        description: "Its images, the newest first."
                        type: array
                        items:
                          type: object
                          properties:
                            dockerImageReference: {description: What to pull., type: string}
                            image: {description: Its digest., type: string}
                            index: {description: The digest of the index that it was chosen from., type: string}
                            platforms: {description: "Those that it has, if it is an index.", type: array, items: {type: string}}
                            created: {{ include "trimtab.time" "When it became the newest." }}
                            build: {description: The Build that pushed it., type: string}
                            signatures:
                              description: Up to ten that are attached to it. None is verified.
                              type: array
                              items:
                                type: object
                                properties:
                                  type: {description: "cosign, sigstore or notation.", type: string}
                                  digest: {description: Of the signature or its manifest., type: string}
                listed: {{ include "trimtab.free" "The tags that dockerImageRepository had." }}
                pushed: {{ include "trimtab.free" "A copy of the annotation trimtab.io/pushed." }}
                serial: {{ include "trimtab.serial" . }}
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
