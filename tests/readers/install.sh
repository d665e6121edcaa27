#!/usr/bin/env bash
# Installs one set of old readers into the cache folder, and prints the path of its Python.
# Usage: tests/readers/install.sh 2024|2025
set -euo pipefail

requirements=$(dirname "$0")/${1:?usage: install.sh 2024|2025}.txt
home=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}/readers-$1
if ! cmp --silent "$requirements" "$home/requirements.txt"; then
    python3 -m venv --clear "$home"
    "$home/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements" >&2
    cp "$requirements" "$home/requirements.txt"
fi
echo "$home/bin/python"
