#!/bin/bash
# Runs containerd and a kubelet, as PID 1 of new namespaces and in a root folder of their own. node.py starts it.
# Usage: node.sh CACHE_FOLDER CLUSTER_FOLDER ADDRESS
set -euo pipefail
cache=$1 cluster=$2 address=$3

cd "$cache/node-root"
mount --bind . .
cd "$PWD"
# The cluster's folder keeps its path, because the kubeconfig names a certificate in it.
for shared in "$cache/tools" "$cluster"; do
    mkdir -p ".$shared"
    mount --bind "$shared" ".$shared"
done
# What the node stores goes with the cluster's folder.
for stored in var/lib var/log; do
    mkdir -p "$cluster/node/$stored"
    mount --bind "$cluster/node/$stored" "$stored"
done
mount -t tmpfs tmpfs run
mount -t sysfs -o ro sysfs sys
mount -t proc proc proc

# The kubelet would change some of the whole machine's settings. It finds them read-only here, and sees plain
# files that already have the values that it wants. Only those of this network namespace can be written.
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
show_setting() {
    echo "$2" >"run/${1##*/}"
    mount --bind "run/${1##*/}" "proc/sys/$1"
}
show_setting vm/overcommit_memory 1
show_setting vm/panic_on_oom 0
show_setting kernel/panic 10
show_setting kernel/panic_on_oops 1

mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty fd; do
    cp --archive "/dev/$device" dev/
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=0666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s null dev/kmsg # A kubelet insists on the kernel's log.

# Each hierarchy begins at the cgroup that node.py made, so the machine's own limits still hold.
mount -t tmpfs tmpfs sys/fs/cgroup
while IFS=: read -r _ controllers _; do
    [ -n "$controllers" ] || continue
    folder=sys/fs/cgroup/${controllers#name=}
    mkdir "$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
done </proc/self/cgroup

mkdir -p machine
pivot_root . machine
cd /
hash -r
umount --lazy /machine
mount --make-rshared /

hostname node
echo "127.0.0.1 localhost" >/etc/hosts
: >/etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

containerd --config "$cluster/containerd.toml" &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
for image in "$cluster"/*.image.tar; do
    ctr --namespace k8s.io images import "$image"
    rm "$image"
done
exec tini -- "$cache/tools/bin/kubelet" --config="$cluster/kubelet.json" --kubeconfig="$cluster/kubeconfig" \
    --node-ip="$address"
