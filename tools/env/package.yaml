# For ./dev package alone.
channels: [conda-forge, nodefaults]
dependencies:
  - patchelf=0.19.2
