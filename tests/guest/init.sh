#!/bin/busybox sh
# shellcheck shell=dash
# PID 1 of the test guest. It makes the host's files its root, and then runs serve.sh there.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /host /new
mount -t devtmpfs none /dev
for module in /modules/*; do insmod "$module"; done
# A test may bring a whole system on the disk.
if [ -e /programs/boot-from-disk ]; then
  mount -t ext4 /dev/vda /new
  exec switch_root /new /sbin/init
fi
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=524288 host /host

# Only the system folders are the host's. Tests that run here are read from /host.
mount -t tmpfs -o mode=755 none /new
cd /new
mkdir -p dev proc sys run tmp usr etc disk programs host var/tmp opt
mount --bind /host host
mount --bind /host/usr usr
mount --bind /host/etc etc
for link in bin sbin lib lib64; do ln -s "usr/$link" "$link"; done
cp -r /programs/. programs
cp /serve.sh .
mount --move /dev dev
mkdir dev/pts
mount -t devpts none dev/pts
mount -t proc none proc
# The default goes by the memory, of which the guest has little.
echo 65536 >proc/sys/fs/inotify/max_user_watches
mount -t sysfs none sys
mount -t cgroup2 -o nsdelegate none sys/fs/cgroup
mount -t ext4 dev/vda disk
[ -d disk/tmp ] || mkdir -m 1777 disk/tmp
mount --bind disk/tmp var/tmp
mkswap dev/vdb
swapon dev/vdb
exec switch_root /new /bin/sh /serve.sh
