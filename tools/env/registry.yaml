# A registry, and its client, for the tests.
channels: [conda-forge, nodefaults]
dependencies:
  - crane=0.21.6
