apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: postgreses.example.trimtab.io
spec:
  group: example.trimtab.io
  scope: Namespaced
  names: {kind: Postgres, plural: postgreses}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A PostgreSQL server with TLS and daily backups.
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
              message: the name is also a CronJob's and a Service's, so use at most 52 lowercase letters, digits and hyphens
          properties:
            spec:
              type: object
              properties:
                version: {description: The major version., type: string, enum: ["16", "17"], default: "17"}
                storageGB: {description: The size of each of its two volumes. It can grow., type: integer, minimum: 1, maximum: 999, default: 1}
                storageClassName: {description: It must allow volumes to expand., type: string}
                authority: {description: The CertificateAuthority that signs for it., type: string, default: internal}
                backupSchedule: {description: In cron's syntax., type: string, default: 0 3 * * *}
            status:
              type: object
              properties:
                host: {description: "Where it listens, once it has run.", type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
