# For ./dev e2e alone. The container runtime, promtool, a registry and RabbitMQ come from Debian.
channels: [conda-forge, nodefaults]
dependencies:
  - coredns=1.8.4
  - lua=5.5.0
  - nginx=1.31.1
  - prometheus=2.34.0
