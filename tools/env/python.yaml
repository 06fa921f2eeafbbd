# What the Python SDK runs on, and is built and tested with.
channels: [conda-forge, nodefaults]
dependencies:
  - cryptography=50.0.2
  - grpcio=1.78.1
  - grpcio-tools=1.78.1
  - mypy=1.20.0
  - pip=26.2.1
  - protobuf=6.33.5
  - pytest=9.1.1
  - python=3.12
  - pyyaml=6.0.3
  - setuptools=84.0.0
  - types-protobuf=7.34.1.20260518
