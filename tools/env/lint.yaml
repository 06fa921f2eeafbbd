# Linters that need neither the compiler nor the Python libraries.
channels: [conda-forge, nodefaults]
dependencies:
  - buf=1.66.0
  - ruff=0.16.9
  - shellcheck=0.11.0
