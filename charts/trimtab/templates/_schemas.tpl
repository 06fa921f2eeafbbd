{{/* Schemas that several kinds share. Each takes its description, unless it says otherwise. */}}

{{- define "trimtab.duration" -}}
description: {{ . | quote }}
type: string
maxLength: 32
pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
{{- end }}

{{- define "trimtab.name" -}}
description: {{ . | quote }}
type: string
maxLength: 253
pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
{{- end }}

{{- define "trimtab.strings" -}}
description: {{ . | quote }}
type: array
maxItems: 256
items: {type: string, minLength: 1, maxLength: 1024}
{{- end }}

{{- define "trimtab.selector" -}}
description: {{ . | quote }}
type: object
x-kubernetes-map-type: atomic
properties:
  matchLabels:
    description: Labels that must all be there.
    type: object
    additionalProperties: {type: string}
  matchExpressions:
    description: Terms that must all hold.
    type: array
    items:
      type: object
      required: [key, operator]
      properties:
        key: {description: The label., type: string}
        operator: {description: How it relates to the values., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
        values: {description: For In and NotIn., type: array, items: {type: string}}
{{- end }}

{{- define "trimtab.decoration" -}}
description: {{ . | quote }}
type: object
properties:
  labels: {description: Keys under trimtab.io are reserved., type: object, additionalProperties: {type: string}}
  annotations: {description: Keys under trimtab.io are reserved., type: object, additionalProperties: {type: string}}
{{- end }}

{{- define "trimtab.serviceAccount" -}}
description: {{ . | quote }}
type: object
required: [namespace, name]
properties:
  namespace: {description: Its namespace., type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
  name: {{- include "trimtab.name" "Its name." | nindent 4 }}
{{- end }}

{{- define "trimtab.address" -}}
description: HOST:PORT, with mutual TLS, or unix:PATH in the calling service's own file system.
type: string
maxLength: 320
x-kubernetes-validations:
  - rule: self.matches('^(unix:/[^?#%]+|([-A-Za-z0-9_.]+|\\[[0-9A-Fa-f:.]+\\]):[0-9]{1,5})$')
    message: the address is HOST:PORT or unix:/PATH
{{- end }}

{{- define "trimtab.hook" -}}
description: {{ . | quote }}
type: object
required: [address, serviceAccount]
properties:
  address: {{- include "trimtab.address" . | nindent 4 }}
  serviceAccount: {{- include "trimtab.serviceAccount" "Whose SPIFFE ID its certificate must hold." | nindent 4 }}
{{- end }}

{{/* The fields that authorities and leaves share. Takes the default duration. */}}
{{- define "trimtab.x509" -}}
duration: {{- include "trimtab.duration" (printf "How long each certificate lasts; %s if unset. At least 1h." .) | nindent 2 }}
renewBefore: {{- include "trimtab.duration" "How long before its end it is replaced; a third of the duration if unset." | nindent 2 }}
privateKey:
  description: The key, which is new for every certificate.
  type: object
  properties:
    algorithm: {description: ECDSA if unset., type: string, enum: [ECDSA, RSA, Ed25519]}
    size: {description: "For ECDSA 256 (if unset), 384 or 521. For RSA 2048 (if unset), 3072 or 4096.", type: integer}
{{- end }}

{{/* The lists of a subject. Takes nothing. */}}
{{- define "trimtab.subject" -}}
{{- range list "organizations" "organizationalUnits" "countries" "provinces" "localities" "streetAddresses" "postalCodes" }}
{{ . }}: {description: Its {{ . }}., type: array, maxItems: 8, items: {type: string, minLength: 1, maxLength: 128}}
{{- end }}
{{- end }}

{{- define "trimtab.time" -}}
{description: {{ . | quote }}, type: string, format: date-time}
{{- end }}

{{- define "trimtab.label" -}}
description: {{ . | quote }}
type: string
maxLength: 63
pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
{{- end }}

{{- define "trimtab.target" -}}
description: {{ . | quote }}
type: object
properties:
  kind: {description: Any if unset., type: string, maxLength: 63}
  namespace: {description: Any if unset., type: string, maxLength: 63}
  name: {description: Any if unset., type: string, maxLength: 253}
{{- end }}

{{/* Takes nothing. */}}
{{- define "trimtab.pruneBrake" -}}
description: Pruning pauses when, within ten minutes, it would exceed both limits.
type: object
default: {}
properties:
  percent:
    description: The share of all the controller's children; 100 switches the brake off.
    type: integer
    default: 25
    minimum: 0
    maximum: 100
  minimum:
    description: The number of children that may always be pruned.
    type: integer
    format: int32
    default: 20
    minimum: 0
{{- end }}

{{/* What follows trimtab.crd, up to the fields of the spec. Takes (list DESCRIPTION COLUMNS MAX_NAME_LENGTH), of which the last is optional. */}}
{{- define "trimtab.root" -}}
additionalPrinterColumns:
  {{- range $name, $path := index . 1 }}
  - {name: {{ $name }}, type: string, jsonPath: {{ $path | squote }}}
  {{- end }}
  {{- include "trimtab.columns" . | nindent 2 }}
schema:
  openAPIV3Schema:
    description: {{ index . 0 | quote }}
    type: object
    required: [spec]
    {{- if gt (len .) 2 }}
    x-kubernetes-validations:
      - rule: self.metadata.name.size() <= {{ index . 2 }} && self.metadata.name.matches('^[a-z][-a-z0-9]*$')
        message: its name goes into those of other objects, so it has up to {{ index . 2 }} characters, starts with a letter, and has no dot
    {{- end }}
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {type: object}
{{- end }}

{{/* A status with nothing but conditions. Takes nothing. */}}
{{- define "trimtab.verdict" -}}
description: Whether it can be used.
type: object
properties:
  conditions: {{- include "trimtab.conditions" . | nindent 4 }}
{{- end }}

{{/* An object that Kubernetes checks where it is used. */}}
{{- define "trimtab.free" -}}
{description: {{ . | quote }}, type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}

{{- define "trimtab.freeList" -}}
{description: {{ . | quote }}, type: array, maxItems: 256, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
{{- end }}

{{- define "trimtab.text" -}}
{description: {{ . | quote }}, type: string, maxLength: 1024}
{{- end }}

{{/* Takes nothing. */}}
{{- define "trimtab.serial" -}}
{description: Counts the changes of what the annotation trimtab.io/state also holds., type: integer, format: int64}
{{- end }}

{{- define "trimtab.image" -}}
description: {{ . | quote }}
type: object
required: [name]
x-kubernetes-validations:
  - rule: self.kind != 'ImageStreamTag' || self.name.matches('^[a-z0-9][-a-z0-9.]*(:[A-Za-z0-9_][-A-Za-z0-9_.]*)?$')
    message: an ImageStreamTag is STREAM:TAG; for an image in a registry, set kind to DockerImage
properties:
  kind: {description: What the name is of., type: string, enum: [ImageStreamTag, DockerImage], default: ImageStreamTag}
  name: {description: "STREAM:TAG, or an image.", type: string, minLength: 1, maxLength: 512}
  namespace: {{- include "trimtab.label" "The stream's, if it is another. The account needs its rights on ImageStreams there." | nindent 4 }}
{{- end }}

{{/* What Builds and BuildConfigs share. Takes nothing. */}}
{{- define "trimtab.recipe" -}}
serviceAccountName: {{- include "trimtab.name" "Makes the Job, which also runs as it. You need the right to impersonate it." | nindent 2 }}
profile: {{- include "trimtab.name" "The BuildProfile that names the builder." | nindent 2 }}
source:
  description: What to build. Later parts go on top of earlier ones.
  type: object
  properties:
    git:
      description: A repository.
      type: object
      required: [uri]
      properties:
        uri: {{ include "trimtab.text" "Where to fetch it from." }}
        ref: {{ include "trimtab.text" "A branch, a tag or a commit; HEAD if unset." }}
        secret: {{- include "trimtab.name" "A Secret with username and password, or ssh-privatekey and known_hosts." | nindent 10 }}
    contextDir: {{ include "trimtab.text" "The folder in it to build." }}
    configMap: {{- include "trimtab.name" "A ConfigMap of files." | nindent 6 }}
    dockerfile: {description: The text of a Dockerfile., type: string, maxLength: 65536}
from: {{- include "trimtab.image" "The base image, in place of the one that the source names." | nindent 2 }}
pullSecret: {{- include "trimtab.name" "A Secret of the type kubernetes.io/dockerconfigjson, for base images." | nindent 2 }}
output:
  description: Where the image goes. Without it, nothing is pushed.
  type: object
  required: [to]
  properties:
    to: {{- include "trimtab.image" "An ImageStreamTag is pushed to its stream's outputRepository, and then gets the digest." | nindent 6 }}
    pushSecret: {{- include "trimtab.name" "A Secret of the type kubernetes.io/dockerconfigjson." | nindent 6 }}
env: {{ include "trimtab.freeList" "Variables for the builder, as in a container. The profile's own go first." }}
resources: {{ include "trimtab.free" "As in a container, in place of the profile's." }}
nodeSelector: {description: The profile's own labels go first., type: object, additionalProperties: {type: string}}
completionDeadlineSeconds: {description: How long the Job may take., type: integer, format: int32, minimum: 1, default: 604800}
runPolicy:
  description: Serial waits for every earlier build. SerialLatestOnly also cancels those that have not started. Parallel waits only for serial ones.
  type: string
  enum: [Serial, SerialLatestOnly, Parallel]
  default: Serial
{{- end }}

{{/* Takes nothing. */}}
{{- define "trimtab.strategy" -}}
description: How a new revision replaces the live one.
type: object
default: {}
properties:
  type: {description: Rolling and Recreate are a Deployment's. BlueGreen starts all new pods beside the old., type: string, enum: [Rolling, Recreate, BlueGreen], default: Rolling}
  maxSurge: {description: For Rolling., x-kubernetes-int-or-string: true, default: 25%}
  maxUnavailable: {description: For Rolling., x-kubernetes-int-or-string: true, default: 25%}
  promotion: {description: For BlueGreen. Automatic promotes a preview once it is ready., type: string, enum: [Manual, Automatic], default: Manual}
  scaleDownDelaySeconds: {description: For BlueGreen. How long the old pods stay after the switch., type: integer, format: int32, minimum: 0, default: 30}
{{- end }}
