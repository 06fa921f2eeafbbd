{{- define "trimtab.rolloutHook" -}}
description: {{ . | quote }}
type: object
required: [command]
properties:
  command: {description: In place of the container's command and arguments., type: array, minItems: 1, items: {type: string}}
  container: {{- include "trimtab.label" "Which of the new template's containers; the first if unset." | nindent 4 }}
  env: {{ include "trimtab.freeList" "More variables, as in a container." }}
  labels: {description: "For its pod, which has none of the template's.", type: object, additionalProperties: {type: string}}
  failurePolicy: {description: Abort withdraws the revision. So does Retry at the timeout., type: string, enum: [Abort, Retry, Ignore], default: Abort}
  timeoutSeconds: {description: How long the Job may take., type: integer, format: int32, minimum: 1, default: 600}
{{- end -}}
{{ include "trimtab.crd" (list . "Rollout" "rollouts" "tro" "Namespaced") }}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
      {{- include "trimtab.root" (list "Runs a pod template, and replaces it by a rolling, recreate or blue/green strategy, with hooks." (dict "Live" ".status.live.revision" "Next" ".status.next.revision") 48) | nindent 6 }}
            spec:
              description: What to run, and how to change it.
              type: object
              required: [template]
              x-kubernetes-validations:
                - {rule: has(self.serviceAccountName) != has(self.serviceAccount), message: set serviceAccountName or else serviceAccount}
                - {rule: self.strategy.type != 'BlueGreen' || has(self.service), message: BlueGreen needs spec.service}
              properties:
                serviceAccountName: {{- include "trimtab.name" "Makes its children; the pods' own account is in the template. You need the right to impersonate it." | nindent 18 }}
                serviceAccount: {{- include "trimtab.serviceAccount" "The same, in any namespace." | nindent 18 }}
                replicas: {description: How many pods., type: integer, format: int32, minimum: 0, default: 1}
                template: {{ include "trimtab.free" "A pod template. Each change is a new revision." }}
                strategy: {{- include "trimtab.strategy" . | nindent 18 }}
                service: {{ include "trimtab.free" "The spec of the live Service, which has the Rollout's name, without a selector." }}
                serviceAnnotations: {description: For the live Service., type: object, additionalProperties: {type: string}}
                hooks:
                  description: Jobs that each revision waits for.
                  type: object
                  properties:
                    pre: {{- include "trimtab.rolloutHook" "Runs before the new pods start." | nindent 22 }}
                    post: {{- include "trimtab.rolloutHook" "Runs once they serve." | nindent 22 }}
                triggers:
                  description: Containers whose image is not the template's.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [container]
                  items:
                    type: object
                    required: [container, from]
                    properties:
                      container: {{- include "trimtab.label" "The name of a container or an init container." | nindent 24 }}
                      from: {{- include "trimtab.image" "The tag that it follows." | nindent 24 }}
                      paused: {description: Use the template's image after all., type: boolean}
                minReadySeconds: {description: As in a Deployment., type: integer, format: int32, minimum: 0}
                progressDeadlineSeconds: {description: A revision whose pods make no progress for so long is withdrawn., type: integer, format: int32, minimum: 1, default: 600}
                revisionHistoryLimit: {description: How many old revisions stay for an undo., type: integer, minimum: 0, maximum: 100, default: 10}
                paused: {description: Begin no new revision., type: boolean}
                test: {description: Scale each revision to zero once it has rolled out., type: boolean}
            status:
              description: Which revisions run.
              type: object
              properties:
                live: {{ include "trimtab.free" "The last revision that went all the way: its revision, its template's hash, and the slot of its Deployment NAME-SLOT." }}
                next: {{ include "trimtab.free" "The same of the one that is under way." }}
                stage: {description: How far that is., type: string, enum: [PreHook, Deploying, AwaitingPromotion, Promoting, PostHook]}
                retiring: {{ include "trimtab.freeList" "Those that only finish their connections, and until when." }}
                failure: {{ include "trimtab.free" "The revision, reason and message, if the last one was withdrawn." }}
                latestRevision: {description: The highest so far., type: integer, format: int64}
                previousRevision: {description: The one that was live before., type: integer, format: int64}
                templateHash: {description: Of the last template that was acted on., type: string}
                history: {{ include "trimtab.freeList" "Each revision that is kept, with its images." }}
                replicas: {description: The pods that the live Service selects., type: integer, format: int32}
                readyReplicas: {description: Those that are ready., type: integer, format: int32}
                availableReplicas: {description: Those that are available., type: integer, format: int32}
                selector: {description: Selects them., type: string}
                serial: {{ include "trimtab.serial" . }}
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
