#!/usr/bin/env bash
# Runs pytest on its arguments as a Bazel sh_test, which starts in the runfiles root.
set -euo pipefail

# Runfiles are links into the checkout: leave neither bytecode nor a cache there.
export PYTHONDONTWRITEBYTECODE=1
export PYTHONPATH=$PWD/sdk/python
exec python -m pytest -p no:cacheprovider --junitxml="$XML_OUTPUT_FILE" "$@"
