{{ include "trimtab.crd" (list . "BuildProfile" "buildprofiles" "tbp" "Cluster") }}
      {{- include "trimtab.root" (list "A builder that Builds can name." dict) | nindent 6 }}
            spec:
              description: Its pod.
              type: object
              required: [template]
              properties:
                template: {{ include "trimtab.free" "A pod template. Every container gets the build's variables and files." }}
            status: {{- include "trimtab.verdict" . | nindent 14 }}
---
{{ include "trimtab.crd" (list . "BuildConfig" "buildconfigs" "tbc" "Namespaced") }}
      {{- include "trimtab.root" (list "Makes a Build when it changes, when its base image does, and on request." (dict "Latest" ".status.lastVersion") 46) | nindent 6 }}
            spec:
              description: What to build, and when.
              type: object
              required: [serviceAccountName, profile]
              properties:
                {{- include "trimtab.recipe" . | nindent 16 }}
                triggers:
                  description: ConfigChange builds at first, and after a change of profile, source, from, output or env. ImageChange builds when the tag in `from` moves.
                  type: array
                  x-kubernetes-list-type: set
                  items: {type: string, enum: [ConfigChange, ImageChange]}
                  default: [ConfigChange, ImageChange]
                successfulBuildsHistoryLimit: {description: How many complete Builds stay., type: integer, minimum: 1, maximum: 100, default: 5}
                failedBuildsHistoryLimit: {description: How many others that have ended stay., type: integer, minimum: 1, maximum: 100, default: 5}
            status:
              description: What its newest Build has answered.
              type: object
              properties:
                lastVersion: {description: Its number., type: integer, format: int64}
                recipe: {description: A digest of what it was to build., type: string}
                baseImage: {description: Its base image., type: string}
                request: {description: The value of the annotation trimtab.io/build-request., type: string}
                serial: {{ include "trimtab.serial" . }}
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
---
{{ include "trimtab.crd" (list . "Build" "builds" "tbuild" "Namespaced") }}
      {{- include "trimtab.root" (list "One run of a builder. It is Ready when it is complete." (dict "Phase" ".status.phase") 57) | nindent 6 }}
            spec:
              description: What to build. Once its Job exists, only a cancellation has any effect.
              type: object
              required: [serviceAccountName, profile]
              x-kubernetes-validations:
                - rule: "!has(oldSelf.cancelled) || !oldSelf.cancelled || (has(self.cancelled) && self.cancelled)"
                  message: a cancellation cannot be taken back
                - rule: has(self.output) == has(oldSelf.output) && (!has(self.output) || self.output.to == oldSelf.output.to)
                  message: output.to cannot change; make a new Build
              properties:
                {{- include "trimtab.recipe" . | nindent 16 }}
                cancelled: {description: "Stop it, unless it has ended.", type: boolean}
                number: {description: Its place among the builds of its BuildConfig., type: integer, format: int32, minimum: 1}
                triggeredBy: {{ include "trimtab.text" "Why it was made." }}
            status:
              description: How far it has come.
              type: object
              properties:
                phase: {description: Error means that its Job or pod was taken away., type: string, enum: [New, Pending, Running, Complete, Failed, Error, Cancelled]}
                reason: {description: "Why it ended, as one word.", type: string}
                message: {description: Why it ended., type: string}
                startTimestamp: {{ include "trimtab.time" "When its Job was made." }}
                completionTimestamp: {{ include "trimtab.time" "When it was seen to end." }}
                image: {description: "What it pushed, by digest.", type: string}
                logSnippet: {description: The last five lines of a failed builder's log., type: string}
                serial: {{ include "trimtab.serial" . }}
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
