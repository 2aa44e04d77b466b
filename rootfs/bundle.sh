#!/bin/sh
# Prints a bundle: each file's name, without any .py, and its content, each followed by a NUL.
set -e
for module; do
  printf '%s\0' "$(basename "$module" .py)"
  cat "$module"
  printf '\0'
done
