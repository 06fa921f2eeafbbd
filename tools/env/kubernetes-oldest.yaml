# The oldest that the chart accepts, for `./dev test --oldest`. It goes before kubernetes.yaml on PATH.
channels: [conda-forge, nodefaults]
dependencies:
  - kubernetes-server=1.30.3
