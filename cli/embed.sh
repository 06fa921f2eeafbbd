#!/usr/bin/env bash
# Prints the definition of EmbeddedFiles, for the files that are its arguments.
set -euo pipefail

printf '#include "cli/templates.h"\nnamespace trimtab::cli {\nconstexpr EmbeddedFile kFiles[] = {\n'
for file; do
  printf '{"%s", R"EMBEDDED(' "$file"
  cat "$file"
  printf ')EMBEDDED"},\n'
done
printf '};\nstd::span<const EmbeddedFile> EmbeddedFiles() { return kFiles; }\n}\n'
