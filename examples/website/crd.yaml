apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.example.trimtab.io
spec:
  group: example.trimtab.io
  scope: Namespaced
  names:
    kind: Website
    plural: websites
    singular: website
    shortNames: [site]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: URL, type: string, jsonPath: .status.url}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One web page, served by nginx.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
              message: >-
                the name is also a Service's: use at most 63 lowercase letters, digits and hyphens,
                starting with a letter and not ending with a hyphen
          properties:
            spec:
              description: What to serve, and how.
              type: object
              required: [content]
              properties:
                content:
                  description: The page's HTML. It must fit in a ConfigMap, which holds 1 MiB.
                  type: string
                  maxLength: 1048576
                replicas:
                  description: How many pods serve the page.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                  default: 1
                image:
                  description: An image that serves /usr/share/nginx/html on port 80.
                  type: string
                  minLength: 1
                  default: nginx:1.29-alpine
                expose:
                  description: Whether the page gets a Service.
                  type: boolean
                  default: true
            status:
              description: What was last observed.
              type: object
              properties:
                url:
                  description: The page's address inside the cluster, while it is exposed.
                  type: string
                readyReplicas:
                  description: How many pods are ready.
                  type: integer
                  format: int32
                conditions:
                  description: Ready is True once every child is applied.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                        maxLength: 316
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: Why, as one CamelCase word.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      message:
                        description: Why, for a person. It may be empty.
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        description: The metadata.generation that the condition describes.
                        type: integer
                        format: int64
                        minimum: 0
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
