{{ include "trimtab.crd" (list . "Controller" "controllers" "ctl" "Cluster") }}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent.kind}
        {{- include "trimtab.columns" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Runs a reconciler for every object of a kind. Create it and it runs; delete it and it stops.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 63
              message: the name has at most 63 characters, because it is a label of every child
            - rule: "!self.metadata.name.startsWith('suite.')"
              message: names that start with "suite." are the suite's own
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What to watch, whom to ask, and with whose rights.
              type: object
              required: [parent, reconciler, serviceAccount]
              x-kubernetes-validations:
                - rule: "!(has(self.watchNamespace) && has(self.allowedNamespaces) && self.allowedNamespaces.size() > 0)"
                  message: allowedNamespaces needs a watch of all namespaces; leave watchNamespace out
                - rule: "has(self.watchNamespace) ? has(oldSelf.watchNamespace) && self.watchNamespace == oldSelf.watchNamespace : !has(oldSelf.watchNamespace)"
                  message: watchNamespace cannot change; make a new Controller
              properties:
                parent:
                  description: The kind whose objects are reconciled.
                  type: object
                  required: [apiVersion, kind]
                  x-kubernetes-validations:
                    - rule: self.kind == oldSelf.kind && self.apiVersion.split('/', 2)[0] == oldSelf.apiVersion.split('/', 2)[0]
                      message: only the version of the parent's kind can change; make a new Controller
                  properties:
                    {{- include "trimtab.kindProperties" . | nindent 20 }}
                    labelSelector:
                      description: Reconcile only the parents that match, in kubectl's syntax.
                      type: string
                      maxLength: 4096
                children:
                  description: The kinds that the reconciler may return.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [apiVersion, kind]
                    properties: {{- include "trimtab.kindProperties" . | nindent 22 }}
                anyChildKind:
                  description: Also accept children of kinds that are not listed. Each is recorded on the parent before its first write.
                  type: boolean
                recordChildren:
                  description: Record each child on the parent before its first write, and ignore objects in other namespaces that only have a child's labels. Set it if tenants can write in allowedNamespaces.
                  type: boolean
                anyRelatedKind:
                  description: Also answer needs for kinds that are not listed. Each is watched while some parent needs it.
                  type: boolean
                delegates:
                  description: Call Delegate for the account that reads and writes each parent's children. You need the right to impersonate every account, in watchNamespace or everywhere.
                  type: boolean
                foreignDelegates:
                  description: Let Delegate name an account outside the parent's namespace. It has no effect with watchNamespace.
                  type: boolean
                related:
                  description: The kinds that the reconciler may ask to see and patch.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [apiVersion, kind]
                  items:
                    type: object
                    required: [apiVersion, kind]
                    properties:
                      {{- include "trimtab.kindProperties" . | nindent 22 }}
                      labelSelector:
                        description: Watch only the objects that match, in kubectl's syntax.
                        type: string
                        maxLength: 4096
                      fieldSelector: {description: The same for fields., type: string, maxLength: 4096}
                reconciler:
                  description: Where the Reconciler service listens.
                  type: object
                  required: [address]
                  properties:
                    address: {{- include "trimtab.address" . | nindent 22 }}
                    timeoutSeconds:
                      description: How long one call may take.
                      type: integer
                      default: 30
                      minimum: 1
                      maximum: 3600
                serviceAccount: {{- include "trimtab.serviceAccount" "Every read and write is done as this account, and the reconciler's certificate must name it. You need the right to impersonate it." | nindent 18 }}
                watchNamespace:
                  description: Watch this namespace alone, so that a Role gives enough rights. Cannot change.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                allowedNamespaces:
                  description: Namespaces besides the parent's where children and related objects may be; "*" allows all.
                  type: array
                  maxItems: 256
                  items:
                    type: string
                    maxLength: 63
                    pattern: '^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$'
                allowClusterScoped:
                  description: Let a namespaced parent have cluster-scoped children.
                  type: boolean
                adopt:
                  description: Take over an existing object that has a child's name and no owner. It is then deleted like any other child.
                  type: boolean
                finalize:
                  description: Call Finalize before a parent goes.
                  type: boolean
                onDelete:
                  description: What deleting this Controller does while parents have its finalizer. Block waits, and still cleans up after parents that are deleted. Release removes the finalizers with no cleanup.
                  type: string
                  enum: [Block, Release]
                  default: Block
                readyCondition:
                  description: The type of the condition that the engine keeps on each parent. Give each Controller of one kind its own. Empty writes no status.
                  type: string
                  default: Ready
                  maxLength: 63
                  pattern: '^([A-Za-z][A-Za-z0-9]*)?$'
                pruneBrake: {{- include "trimtab.pruneBrake" . | nindent 18 }}
                resyncSeconds:
                  description: Also make a pass over each parent this often, to catch changes outside the cluster.
                  type: integer
                  format: int32
                  minimum: 1
                workers:
                  description: How many parents are reconciled at once.
                  type: integer
                  default: 8
                  minimum: 1
                  maximum: 128
                class:
                  description: Which orchestrator runs it; the one whose --class matches. Cannot change.
                  type: string
                  default: default
                  maxLength: 40
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the class cannot change; make a new Controller
            status:
              description: What the orchestrator sees.
              type: object
              properties:
                conditions: {{- include "trimtab.conditions" . | nindent 18 }}
