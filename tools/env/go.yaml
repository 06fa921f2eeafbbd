# Go, for its SDK, its examples and the benchmark peers.
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26.3
