# What pods run in ./dev e2e. It stays off PATH, since buildah brings a runc of its own.
channels: [conda-forge, nodefaults]
dependencies:
  - buildah=1.43.0
  - traefik=3.7.1
