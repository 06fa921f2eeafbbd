# Only with TRIMTAB_PEER_DATA: what real Templates are compared with.
channels: [conda-forge, nodefaults]
dependencies:
  - openshift-cli=4.20.2
