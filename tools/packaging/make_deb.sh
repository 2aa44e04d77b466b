#!/usr/bin/env bash
# Makes a Debian package of a build, in the build's folder, and prints its path.
# Usage: make_deb.sh BUILD_FOLDER
set -euo pipefail
umask 022
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/sandboxd

meson install -C "$build" --no-rebuild --quiet --strip --destdir "$work/installed" >&2
prefix=$(dirname "$(dirname "$(find "$work/installed" -path '*/bin/sandbox-run')")")
mkdir -p "$root/DEBIAN"
mv "$prefix" "$root/usr"
cd "$root/usr"
# Only these two files know where they were to be installed.
sed -i "s|${prefix#"$work/installed"}/bin/|/usr/bin/|" \
  share/systemd/user/sandboxd.service share/sandboxd/apparmor/sandboxd
mkdir -p lib/systemd
mv share/systemd/user lib/systemd && rmdir share/systemd
mv share/zsh/site-functions share/zsh/vendor-completions
gzip -9n share/man/man1/*

# Older parsers refuse the profile's ABI, and their kernels do not need it.
cat >"$root/DEBIAN/postinst" <<'END'
#!/bin/sh
set -e
if [ "$1" = configure ] && [ -e /etc/apparmor.d/abi/4.0 ]; then
  [ -e /etc/apparmor.d/sandboxd ] ||
    ln -sf /usr/share/sandboxd/apparmor/sandboxd /etc/apparmor.d/sandboxd
  if aa-enabled --quiet 2>/dev/null; then apparmor_parser --replace /etc/apparmor.d/sandboxd; fi
fi
END
cat >"$root/DEBIAN/prerm" <<'END'
#!/bin/sh
set -e
if [ "$1" = remove ] && [ -L /etc/apparmor.d/sandboxd ]; then
  if aa-enabled --quiet 2>/dev/null; then apparmor_parser --remove /etc/apparmor.d/sandboxd || true; fi
  rm /etc/apparmor.d/sandboxd
fi
END
chmod 755 "$root/DEBIAN/postinst" "$root/DEBIAN/prerm"

cd "$work"
printf 'Source: sandboxd\n\nPackage: sandboxd\nArchitecture: any\n' >debian/control
# The embedded programs need libraries too. sandbox-run is static.
mkdir "$root/embedded"
cp "$build"/runtime/*/*/sandbox-{worker,unpack,pull,tls} "$root/embedded"
libraries=$(dpkg-shlibdeps -O "$root"/usr/bin/sandbox{d,-ctl,-mcp,-policy} "$root"/embedded/*)
rm -r "$root/embedded"
version=$("$root/usr/bin/sandboxd" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<END
Package: sandboxd
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}
Recommends: python3, git, dbus-user-session
Suggests: universal-ctags, mmdebstrap, nlohmann-json3-dev, libcap-dev, libpcre2-dev, libseccomp-dev, libsodium-dev, libssl-dev
Section: devel
Priority: optional
Description: sandbox for AI agents and people, with no root, container engine or VM
 Commands run in their own namespaces, under limits and a seccomp filter, on a
 copy-on-write view of a project. It has an MCP server, and C++ libraries.
END
package=$build/sandboxd_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zzstd --build "$root" "$package" >/dev/null
echo "$package"
