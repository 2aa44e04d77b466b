#!/usr/bin/env bash
# Makes a tarball of a build that needs only the host's glibc, in the build's folder, and prints its
# path. The libraries come from this machine's Debian packages.
# Usage: make_tarball.sh BUILD_FOLDER
set -euo pipefail
shopt -s inherit_errexit
umask 022
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/sandboxd
# Inside bin, so that no grant of a folder such as ~/.local/lib covers it without the programs.
# runtime/base/process/bundled_libraries.cpp knows its name.
bundle=$root/bin/sandboxd-libraries
notices=$root/share/doc/sandboxd/third-party

meson install -C "$build" --no-rebuild --quiet --strip --destdir "$work/installed" >&2
prefix=$(dirname "$(dirname "$(find "$work/installed" -path '*/bin/sandbox-run')")")
# The C++ libraries are left out, since they fit only the compiler and packages that built them.
mkdir "$root"
mv "$prefix"/{bin,share} "$root"
rm -r "$root/share/doc/sandboxd/examples"
sed -i "s|${prefix#"$work/installed"}/bin/|/opt/sandboxd/bin/|" \
  "$root"/share/{systemd/user/sandboxd.service,sandboxd/apparmor/sandboxd}

# dpkg may know a file by its path from before /lib was merged into /usr.
package_of() {
  local path
  path=$(realpath "$1")
  { dpkg-query -S "$path" 2>/dev/null || dpkg-query -S "${path#/usr}"; } | cut -d : -f 1
}

# sandbox-run is static, and so are the other embedded programs.
programs=("$root"/bin/sandbox{d,-ctl,-mcp,-policy})
embedded=("$build"/runtime/*/*/sandbox-{worker,unpack,pull,tls})
libraries=$(ldd "${programs[@]}" "${embedded[@]}" | awk '$2 == "=>" { print $3 }' | sort -u)
mkdir -p "$bundle" "$notices"
# Parts of these are inside the programs.
packages=(libc6 libjs-highlight.js libjs-chart.js nlohmann-json3-dev libtomlplusplus-dev)
for file in /usr/include/boost/version.hpp $(ninja -C "$build" -t commands sandbox{d,-run,-ctl,-mcp} |
  grep -o '/usr/lib/[^ ]*\.a\b' | sort -u); do
  packages+=("$(package_of "$file")")
done
for library in $libraries; do
  package=$(package_of "$library")
  [[ $package != libc6 ]] || continue
  packages+=("$package")
  install -m 644 "$library" "$bundle"
done
# Unlike a RUNPATH, an RPATH also serves the libraries' own needs, and goes before LD_LIBRARY_PATH.
patchelf --force-rpath --set-rpath "\$ORIGIN/${bundle##*/}" "${programs[@]}"

for package in "${packages[@]}"; do
  cp "/usr/share/doc/$package/copyright" "$notices/$package.copyright"
done
cp -rL /usr/share/common-licenses "$notices"
glibc=$(objdump -T "${programs[@]}" "${embedded[@]}" "$bundle"/* |
  grep -oP '\bGLIBC_\K[0-9.]+' | sort -uV | tail -n 1)
{
  echo "These programs need glibc $glibc or later. They contain or come with the Debian packages below."
  echo "Each line gives one, and the argument with which apt-get source fetches its source."
  echo
  dpkg-query -W -f '${Package} ${source:Package}=${source:Version}\n' "${packages[@]}" | sort -u
} >"$notices/README"

version=$("$root/bin/sandboxd" --version | cut -d ' ' -f 2)
tarball=$build/sandboxd-$version-linux-$(uname -m).tar.gz
tar -czf "$tarball" --owner=0 --group=0 --numeric-owner --sort=name -C "$work" sandboxd
echo "$tarball"
