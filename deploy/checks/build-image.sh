#!/bin/sh
# Builds the Dockerfile with no container engine and no image registry. Needs root, on Debian.
# Usage: build-image.sh CACHE_FOLDER TAG
set -eu
cache=$1 tag=$2

if ! { command -v buildah && command -v mmdebstrap && command -v runc; } >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes buildah mmdebstrap runc
fi
buildah() {
    command buildah --root "$cache/images" --storage-driver vfs "$@"
}

mkdir -p "$cache"
if ! buildah inspect --type image localhost/ccw-base >/dev/null 2>&1; then
    # The local certificates let the build through a proxy that opens TLS.
    mmdebstrap --quiet --variant=minbase \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt=force-unsafe-io \
        --customize-hook='copy-in /usr/local/share/ca-certificates /usr/local/share' \
        trixie "$cache/base.tar"
    base=$(buildah from scratch)
    buildah add --quiet "$base" "$cache/base.tar" /
    buildah commit --quiet --rm "$base" localhost/ccw-base
    rm "$cache/base.tar"
fi

# Only Docker's format keeps the health check. No cached layers: vfs stores each as a full copy.
buildah build --isolation chroot --format docker --build-arg BASE=localhost/ccw-base --tag "$tag" .
buildah rm --all >/dev/null
buildah rmi --prune >/dev/null
buildah inspect --type image "$tag" >"$cache/image.json"
ln -sfn "$(buildah mount "$(buildah from "$tag")")" "$cache/rootfs"
