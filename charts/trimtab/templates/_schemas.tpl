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
