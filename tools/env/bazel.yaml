# Bazel stands alone because it pins a gRPC of its own.
channels: [conda-forge, nodefaults]
dependencies:
  - bazel=7.7.1
  - buildifier=8.5.1
