{{ include "trimtab.crd" (list . "Certificate" "certificates" "tcert" "Namespaced") }}
      additionalPrinterColumns:
        - {name: Authority, type: string, jsonPath: .spec.authority}
        - {name: Secret, type: string, jsonPath: .spec.secretName}
        - {name: Expires, type: string, jsonPath: .status.notAfter}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Keeps a kubernetes.io/tls Secret valid. The Secret is deleted with it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What the certificate says, and who uses it.
              type: object
              required: [authority, secretName]
              x-kubernetes-validations:
                - rule: has(self.serviceAccountName) || !(has(self.perPod) || (has(self.restart) && self.restart.size() > 0))
                  message: restart and perPod need a serviceAccountName, whose rights are used for the workloads
              properties:
                authority:
                  description: The CertificateAuthority that signs it. Cannot change.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the authority cannot change, because no peer would trust the new one; make a new Certificate
                secretName: {{- include "trimtab.name" "The Secret, with tls.crt, tls.key and ca.crt. It must not exist yet." | nindent 18 }}
                secretTemplate: {{- include "trimtab.decoration" "Labels and annotations for the Secret." | nindent 18 }}
                dnsNames: {{- include "trimtab.strings" "Names under NAMESPACE.svc, or others that the authority grants." | nindent 18 }}
                ipAddresses: {{- include "trimtab.strings" "Addresses that the authority grants." | nindent 18 }}
                uris: {{- include "trimtab.strings" "The SPIFFE ID of serviceAccountName, or URIs that the authority grants." | nindent 18 }}
                commonName: {description: "A name that dnsNames could hold, or one that the authority grants.", type: string, maxLength: 64}
                subject:
                  description: The rest of the subject. No policy checks it.
                  type: object
                  properties:
                    {{- include "trimtab.subject" . | indent 20 }}
                    serialNumber: {description: Its serial number., type: string, maxLength: 64}
                usages:
                  description: Server auth and client auth if unset. Digital signature is always added, and key encipherment is only for RSA.
                  type: array
                  maxItems: 8
                  items:
                    type: string
                    enum: [digital signature, key encipherment, server auth, client auth, code signing, email protection]
                {{- include "trimtab.x509" "2160h" | nindent 16 }}
                serviceAccountName: {{- include "trimtab.name" "Reads and restarts the workloads. You need the right to impersonate it." | nindent 18 }}
                perPod:
                  description: Also put POD.crt and POD.key into the Secret for each pod, with that pod's DNS names added.
                  type: object
                  required: [statefulSet]
                  properties:
                    statefulSet: {{- include "trimtab.name" "Its name. Up to 128 replicas." | nindent 22 }}
                restart:
                  description: Workloads to roll out anew when the leaf or the trust changes. A rotation waits for them.
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required: [kind, name]
                    properties:
                      kind: {description: Its kind., type: string, enum: [Deployment, StatefulSet, DaemonSet]}
                      name: {{- include "trimtab.name" "Its name." | nindent 24 }}
            status:
              description: What the Secret holds.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
                notBefore: {{ include "trimtab.time" "The start of the leaf's validity, an hour before it was made." }}
                notAfter: {{ include "trimtab.time" "The end of the leaf's validity." }}
                renewalTime: {{ include "trimtab.time" "When it is replaced. Unset if it lasts as long as its CA." }}
                fingerprint: {description: The leaf's SHA-256., type: string}
                revision: {description: How often it has been issued., type: integer, format: int64}
                reason: {description: Why it was last issued., type: string}
                epoch: {description: The authority's epoch that the Secret is for., type: integer, format: int64}
                honoured: {description: The force annotations that have been acted on., type: object, additionalProperties: {type: string}}
                perPod:
                  description: The pods that have leaves, as they were last seen.
                  type: object
                  properties:
                    statefulSet: {description: Their StatefulSet., type: string}
                    serviceName: {description: Its Service., type: string}
                    first: {description: The lowest ordinal., type: integer}
                    count: {description: How many there are., type: integer}
                intent: {description: Stands for what it was last issued from., type: string}
                repairs: {description: When it was last issued although that had not changed., type: array, items: {type: string}}
