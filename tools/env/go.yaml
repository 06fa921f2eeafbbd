# Go, for the benchmark peers alone.
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26.3
