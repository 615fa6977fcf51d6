#!/bin/sh
# Installs the last commit twice, each in a new environment: from a built wheel, and from a git URL.
# Usage: install.sh CACHE_FOLDER PYTHON
set -eu
into=$1/install python=$2

rm -rf "$into"
git clone --quiet . "$into/source"
for route in wheel git; do
    "$python" -m venv "$into/$route"
done
"$into/wheel/bin/pip" wheel --quiet --no-deps --wheel-dir "$into" "$into/source"
"$into/wheel/bin/pip" install --quiet "$into"/*.whl
"$into/git/bin/pip" install --quiet "git+file://$into/source"
