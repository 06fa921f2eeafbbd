# The control plane that the sandbox runs, and its clients.
channels: [conda-forge, nodefaults]
dependencies:
  - etcd=3.4.16
  - grpcurl=1.9.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
