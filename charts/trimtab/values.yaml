image:
  # Where you pushed the image that `./dev package` makes.
  repository: localhost/trimtab
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:…; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the suite's namespace.
  pullSecrets: []

# What follows .svc in the cluster's DNS names.
clusterDomain: cluster.local
# Of SPIFFE IDs. Choose it before the first install: every reconciler checks it.
trustDomain: cluster.local
# Set it if pods' first address is IPv6.
ipv6: false

# For every service: `args` are further flags, which its --help lists. docs/sizing.md
# says where the requests come from. No limit is set, because the caches grow with
# the cluster, and a service that is killed for its memory only fills them again.
gateway:
  replicas: 2
  resources: {requests: {cpu: 100m, memory: 256Mi}}
  args: []
certificates:
  replicas: 2
  resources: {requests: {cpu: 50m, memory: 96Mi}}
  args: []
# Runs Controllers.
orchestrator:
  enabled: true
  replicas: 2
  resources: {requests: {cpu: 100m, memory: 128Mi}}
  # The built-in ones. One that is off has no account, no right and no watch.
  controllers:
    builds: true
    claims: true
    external-entities: true
    gateways: true
    idling: true
    image-streams: true
    namespace-defaults: true
    rollouts: true
    templates: true
  args: []
# Runs AdmissionHooks, and checks Trimtab's own kinds early.
admission:
  enabled: true
  replicas: 2
  resources: {requests: {cpu: 100m, memory: 64Mi}}
  args: []
# Runs Propagations, and serves the version manager.
federation:
  enabled: true
  replicas: 2
  resources: {requests: {cpu: 50m, memory: 96Mi}}
  args: []

# For every pod.
pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the gRPC ports, besides the suite itself.
  # Every call needs a token anyway.
  grpcFrom: [{namespaceSelector: {}}]
  # Those that may scrape.
  metricsFrom: [{namespaceSelector: {}}]

monitoring:
  # Serve /metrics with TLS, and only to accounts that may get that URL.
  requireToken: false
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  rules: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For the ServiceMonitors and the PrometheusRule, so that your Prometheus selects them.
  labels: {}

# Add the namespaced kinds to Kubernetes' roles view, edit and admin.
aggregateRoles: true

# If false, the chart has only CRDs, roles and the policy, for services that you run
# yourself, as the sandbox does.
workloads: true
