#!/bin/sh
# Prints the kernel's bundle: the name and the source of each module, all ended by NULs.
set -e
for module; do
  printf '%s\0' "$(basename "$module" .py)"
  cat "$module"
  printf '\0'
done
