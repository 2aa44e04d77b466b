#!/bin/sh
# Meson runs this, since it cannot install a folder's headers without a list of them.
# Usage: install_headers.sh FOLDER_IN_PREFIX
set -eu
into=$MESON_INSTALL_DESTDIR_PREFIX/$1
cd "$MESON_SOURCE_ROOT"
for header in runtime/base/*.h runtime/base/*/*.h runtime/client/*.h runtime/ipc/*.h \
  runtime/model/*.h runtime/policy/*.h runtime/seccomp/*.h mcp/http/*.h mcp/protocol/*.h \
  mcp/tools/sandbox_tools.h; do
  install -D -m 644 "$header" "$into/${header#runtime/}"
done
install -D -m 644 runtime/client/wire/captured_run.h "$into/wire/captured_run.h"
install -m 644 "$MESON_BUILD_ROOT/runtime/base/version.h" "$into/base"
