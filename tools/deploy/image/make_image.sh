#!/usr/bin/env bash
# Makes an OCI archive of a node from the Debian package, beside the package, and prints its path.
# Usage: make_image.sh PACKAGE [MORE_PACKAGES...]
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")")
package=$(realpath "$1")
image=${package%.deb}.oci.tar
uid=10001

# Sandboxes see the image's system folders, so these are their tools too.
tools=(bash ca-certificates curl git less nodejs procps python3 python3-pip python3-venv ripgrep
  tini unzip xz-utils "${@:2}")

# An ordinary user's mmdebstrap runs under subordinate ids, which may not reach the checkout.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
install -m 644 "$package" "$work/sandboxd.deb"
install -m 755 "$here/../run_node.sh" "$work/sandbox-node"
cd /

# The hooks' $1 is the new root, which mmdebstrap fills in.
# shellcheck disable=SC2016
mmdebstrap --quiet --mode=unshare --format=tar --variant=apt \
  --hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount \
  --include="${tools[*]}" --include="$work/sandboxd.deb" \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook="copy-in $work/sandbox-node /usr/local/bin" \
  --customize-hook="chroot \"\$1\" useradd --uid $uid --create-home --shell /bin/bash sandboxd" \
  --customize-hook='chroot "$1" install -d -o sandboxd -g sandboxd /var/lib/sandboxd' \
  --customize-hook='chroot "$1" find / -xdev -type f -perm /6000 -exec chmod ug-s {} +' \
  --customize-hook='for name in hostname hosts resolv.conf; do : >"$1/etc/$name"; done' \
  bookworm - </dev/null |
  /usr/bin/python3 "$here/write_oci.py" --user "$uid:$uid" \
    --version "$(dpkg-deb --field "$package" Version)" \
    --architecture "$(dpkg-deb --field "$package" Architecture)" "$work/image.tar"
mv "$work/image.tar" "$image"
echo "$image"
