#!/usr/bin/env bash
# Builds the Python wheel and installs it into the cache folder. It prints the folder to put on PYTHONPATH.
# Usage: tests/wheel/install.sh dev|release
set -euo pipefail
cd "$(dirname "$0")/../.."

profile=${1:?usage: install.sh dev|release}
home=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}/wheel-$profile

rm -rf "$home"
tests/python.sh -m maturin build --quiet --locked --profile "$profile" --out "$home" >&2
tests/python.sh -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-index \
    --target "$home/site" "$home"/*.whl >&2
echo "$home/site"
