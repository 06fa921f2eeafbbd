{{- range list (list $ "PropagatedVersion" "propagatedversions" "tver" "Namespaced") (list $ "ClusterPropagatedVersion" "clusterpropagatedversions" "tcver" "Cluster") }}
---
# With no status subresource, a new record is one write.
{{ include "trimtab.plainCrd" . }}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.object.kind}
        - {name: Object, type: string, jsonPath: .spec.object.name}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Which version of an object's copy each cluster last received. The version manager writes it, and losing it loses no copy.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What it is about.
              type: object
              required: [object]
              properties:
                object:
                  description: The versioned object, which owns this.
                  type: object
                  required: [apiVersion, kind, name, uid]
                  properties:
                    apiVersion: {description: Its apiVersion., type: string}
                    kind: {description: Its kind., type: string}
                    name: {description: Its name., type: string}
                    uid: {description: Its UID., type: string}
            status:
              description: The versions.
              type: object
              properties:
                templateVersion: {description: The template's hash that they go with., type: string}
                overridesVersion: {description: The overrides' hash that they go with., type: string}
                clusterVersions:
                  description: Sorted by cluster.
                  type: array
                  items:
                    type: object
                    required: [clusterName, version]
                    properties:
                      clusterName: {description: The cluster., type: string}
                      version: {description: "The copy's gen:GENERATION or rv:RESOURCE_VERSION; all:DIGEST for several copies.", type: string}
                      uid: {description: The copy's UID., type: string}
                      hash: {description: Of what was sent to this cluster., type: string}
{{- end }}
