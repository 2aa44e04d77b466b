#!/bin/sh
# Prints the kernel's bundle: each module's name and source, each followed by a NUL.
set -e
for module; do
  printf '%s\0' "$(basename "$module" .py)"
  cat "$module"
  printf '\0'
done
