# The compiler, its linters and every C++ library.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1.0
  - clangxx=22.1.0
  - cli11=2.7.2
  - compiler-rt=22.1.0
  - gmock=1.17.0
  - gtest=1.17.0
  - gxx_linux-64=14.4.0
  - libabseil=20260526.0
  - libboost-devel=1.91.0
  - libcurl=8.23.0
  - libgrpc=1.83.1
  - libprotobuf=7.35.1
  - lld=22.1.6
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - simdjson=4.6.11
  - yaml-cpp=0.8.0
  - zstd=1.5.7
