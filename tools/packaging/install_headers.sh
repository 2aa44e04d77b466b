#!/bin/sh
# Meson runs this, since it cannot install a folder's headers without a list of them.
# Usage: install_headers.sh FOLDER_IN_PREFIX
set -eu
into=$MESON_INSTALL_DESTDIR_PREFIX/$1
cd "$MESON_SOURCE_ROOT"
for header in runtime/base/*.h runtime/policy/*.h runtime/wire/*.h mcp/protocol/*.h \
  mcp/tools/sandbox_tools.h; do
  install -D -m 644 "$header" "$into/${header#runtime/}"
done
install -m 644 "$MESON_BUILD_ROOT/runtime/base/version.h" "$into/base"
