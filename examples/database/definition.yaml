apiVersion: trimtab.io/v1alpha1
kind: CompositeResourceDefinition
metadata: {name: xdatabases.example.trimtab.io}
spec:
  group: example.trimtab.io
  names: {kind: XDatabase, plural: xdatabases}
  claimNames: {kind: Database, plural: databases}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          description: A PostgreSQL server in your namespace.
          type: object
          properties:
            # A StatefulSet's pods need room in a label for its name and a hash.
            metadata: {type: object, properties: {name: {type: string, maxLength: 52}}}
            spec:
              type: object
              properties:
                version:
                  description: PostgreSQL's major version.
                  type: string
                  enum: ["16", "17"]
                  default: "17"
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: another major version cannot read the data}
                storageGB:
                  description: The size of its volume.
                  type: integer
                  default: 1
                  minimum: 1
                  maximum: 100
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: a StatefulSet's volume template cannot change}
            status:
              type: object
              properties:
                host: {description: Where it listens., type: string}
