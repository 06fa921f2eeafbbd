{{ include "trimtab.crd" (list . "CertificateAuthority" "certificateauthorities" "tca" "Cluster") }}
      additionalPrinterColumns:
        - {name: Backend, type: string, jsonPath: .spec.backend}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Expires, type: string, jsonPath: .status.notAfter}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Signs Certificates and signing requests. Deleting it leaves its key, and every Secret and bundle, in place.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 53 && !self.metadata.name.contains('.')
              message: the name has at most 53 characters and no dot
            - rule: self.metadata.name != 'trimtab' || self.spec.backend != 'certManager'
              message: the suite's own authority must be able to sign by itself
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Where its key is, who may use it, and how it rotates.
              type: object
              default: {backend: selfManaged}
              x-kubernetes-validations:
                - rule: (self.backend == 'secret') == has(self.secret)
                  message: the backend secret needs spec.secret, and no other takes it
                - rule: self.backend == 'certManager' || !has(self.certManager)
                  message: spec.certManager needs the backend certManager
                - rule: self.backend != 'certManager' || !has(self.bundle)
                  message: cert-manager holds this authority's trust, so Trimtab cannot publish a bundle
                - rule: self.backend == 'selfManaged' || !(has(self.rotation) || has(self.emergencyCut))
                  message: rotation and emergencyCut need the backend selfManaged
              properties:
                backend:
                  description: selfManaged makes and rotates its own CA; secret uses yours; certManager hands over to cert-manager. Cannot change.
                  type: string
                  default: selfManaged
                  enum: [selfManaged, secret, certManager]
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the backend cannot change; make a new CertificateAuthority
                secret:
                  description: Your own CA, which is never written.
                  type: object
                  required: [name]
                  properties:
                    name: {{- include "trimtab.name" "A Secret in the suite's namespace: tls.crt with any intermediates, tls.key, and the roots in ca.crt." | nindent 22 }}
                certManager:
                  description: Which of cert-manager's issuers signs.
                  type: object
                  properties:
                    issuerRef:
                      description: As in cert-manager. If unset, a self-signed CA and a ClusterIssuer for it are made.
                      type: object
                      required: [name]
                      properties:
                        name: {description: The issuer's name., type: string}
                        kind: {description: Such as ClusterIssuer., type: string}
                        group: {description: For an external issuer., type: string}
                    namespace: {{- include "trimtab.name" "cert-manager's cluster resource namespace; cert-manager if unset." | nindent 22 }}
                commonName: {description: Of the CA; the object's name if unset. A change starts a rotation., type: string, maxLength: 64}
                subject:
                  description: The rest of the CA's subject. A change starts a rotation.
                  type: object
                  properties: {{- include "trimtab.subject" . | indent 20 }}
                {{- include "trimtab.x509" "8760h" | nindent 16 }}
                issueDuration: {{- include "trimtab.duration" "How long a certificate from the Issue call lasts; 24h if unset." | nindent 18 }}
                namespaceSelector: {{- include "trimtab.selector" "The namespaces that may use it; all if unset." | nindent 18 }}
                grants:
                  description: Names beyond a namespace's own NAMESPACE.svc. A pattern may start or end with "*", and hold $NAMESPACE.
                  type: array
                  maxItems: 256
                  items:
                    type: object
                    properties:
                      namespaceSelector: {{- include "trimtab.selector" "Who gets these; all if unset." | nindent 24 }}
                      dnsNames: {{- include "trimtab.strings" "Patterns, such as *.$NAMESPACE.example.com." | nindent 24 }}
                      commonNames: {{- include "trimtab.strings" "Patterns." | nindent 24 }}
                      uris: {{- include "trimtab.strings" "Patterns. The cluster's own SPIFFE IDs cannot be granted." | nindent 24 }}
                      ipRanges: {{- include "trimtab.strings" "Such as 10.0.0.0/8." | nindent 24 }}
                bundle:
                  description: Publishes the trust as ca.crt in a ConfigMap NAME-ca-bundle.
                  type: object
                  properties:
                    namespaceSelector: {{- include "trimtab.selector" "Where; everywhere if unset." | nindent 22 }}
                objectTemplate: {{- include "trimtab.decoration" "Labels and annotations for all that is made for it and its Certificates." | nindent 18 }}
                customizer: {{- include "trimtab.hook" "Implements Hooks.Customize, which may change each Certificate's spec." | nindent 18 }}
                rotation:
                  description: What the three gates of a rotation wait for.
                  type: object
                  properties:
                    overlap: {{- include "trimtab.duration" "How long each gate waits for consumers that cannot confirm. If unset, 24h or a sixth of renewBefore, whichever is less." | nindent 22 }}
                    settle: {{- include "trimtab.duration" "How long it then waits for handshakes and pods to end; 30s if unset." | nindent 22 }}
                    check: {{- include "trimtab.hook" "Implements Hooks.CheckConvergence, whose yes takes the place of the overlap." | nindent 22 }}
                    atDeadline:
                      description: With Proceed (if unset), laggards hold a gate until a quarter of renewBefore is left. With Wait, until the old CA expires.
                      type: string
                      enum: [Wait, Proceed]
                    reissuesPerSecond: {description: How fast leaves move to the new CA; 50 if unset., type: integer, minimum: 1, maximum: 10000}
                emergencyCut:
                  description: A new value replaces the CA at once, with no overlap. Handshakes fail until every consumer has reloaded.
                  type: string
                  maxLength: 128
            status:
              description: Where it stands.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
                phase: {description: "Stable, Distribute, Rotate or Converge.", type: string}
                epoch: {description: Rises with each change of trust or signer., type: integer, format: int64}
                reason: {description: Why the newest CA was made., type: string}
                fingerprint: {description: The SHA-256 of the CA that signs., type: string}
                notAfter: {{ include "trimtab.time" "When that CA expires." }}
                renewalTime: {{ include "trimtab.time" "When the next rotation starts by itself." }}
                deadline: {{ include "trimtab.time" "When this rotation stops waiting for laggards." }}
                nextStep: {{ include "trimtab.time" "When the gate opens, if nothing lags." }}
                laggards: {description: The first 20 consumers that hold the gate., type: array, items: {type: string}}
                laggardsCount: {description: How many there are., type: integer}
                unconfirmed: {description: The first 20 consumers that are given the overlap., type: array, items: {type: string}}
                unconfirmedCount: {description: How many there are., type: integer}
                honoured: {description: The annotations that have been acted on., type: object, additionalProperties: {type: string}}
                emergencyCuts: {description: The last values of spec.emergencyCut that have been acted on., type: array, items: {type: string}}
