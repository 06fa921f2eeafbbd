{{ include "trimtab.crd" (list . "MemberCluster" "memberclusters" "tmember" "Cluster") }}
      additionalPrinterColumns:
        - {name: Server, type: string, jsonPath: .spec.server}
        - {name: Version, type: string, jsonPath: .status.kubernetesVersion}
        - {name: Unclaimed, type: integer, jsonPath: .status.unclaimed.count}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: A cluster that the gateway serves and that Propagations can select by its labels. Deleting it deletes nothing there.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              description: How to reach it.
              type: object
              required: [server, secretRef]
              properties:
                server:
                  description: The URL of its API server, such as https://10.0.0.1:6443.
                  type: string
                  maxLength: 512
                  pattern: '^https://([-A-Za-z0-9_.]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-A-Za-z0-9_.~:/]*)?$'
                caBundle: {description: The authorities of its certificate as PEM. The system's if unset., type: string, format: byte, maxLength: 262144}
                tlsServerName: {{- include "trimtab.name" "The name in its certificate, if that is not the server's host." | nindent 18 }}
                proxyURL:
                  description: A proxy on the way, as SCHEME://HOST:PORT.
                  type: string
                  maxLength: 512
                  pattern: '^(https?|socks5)://([-A-Za-z0-9_.]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$'
                secretRef:
                  description: A Secret of the type trimtab.io/member-credentials in the suite's namespace, with token, or tls.crt and tls.key.
                  type: object
                  required: [name]
                  properties:
                    name: {{- include "trimtab.name" "Its name." | nindent 22 }}
                hubName:
                  {{- include "trimtab.label" "The name by which it knows this hub, in user names and on copies. Cannot change." | nindent 18 }}
                  default: hub
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the hub's name cannot change, because copies and rights on the member carry it
            status:
              description: What probes and surveys have found.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
                lastContactTime: {{ include "trimtab.time" "When it last answered. Set while it is not ready; otherwise the Lease trimtab-member-NAME has the time." }}
                kubernetesVersion: {description: Of its API server., type: string}
                clusterID: {description: The UID of its namespace kube-system., type: string}
                unclaimed:
                  description: Copies from this hub that no Propagation lists. They are never deleted.
                  type: object
                  properties:
                    count: {description: How many there are., type: integer}
                    copies: {description: The first 20., type: array, items: {type: string}}
                tombstones:
                  description: Removals that were not waited for, and are still to be done.
                  type: object
                  properties:
                    count: {description: How many there are., type: integer}
                    propagations: {description: The first 20 and what holds them up., type: array, items: {type: string}}
