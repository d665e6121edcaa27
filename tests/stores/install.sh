#!/usr/bin/env bash
# Installs one server into the cache folder, and prints the path of its program.
# Usage: tests/stores/install.sh minio|azurite
set -euo pipefail

server=${1:?usage: install.sh minio|azurite}
home=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}/$server

need() {
    command -v "$1" >/dev/null || { echo "This script gets $server with $1. Install $1 first." >&2; exit 1; }
}

install_minio() {
    need micromamba
    micromamba create --quiet --yes --prefix "$home" --channel conda-forge minio-server=2025.01.20.14.49.07
}

install_azurite() {
    need npm
    mkdir "$home"
    # Later releases need a Node.js newer than 20.
    npm install --silent --no-audit --no-fund --prefix "$home" azurite@3.35.0
    mkdir "$home/bin"
    ln --symbolic ../node_modules/.bin/azurite-blob "$home/bin/azurite"
}

if [[ ! -e $home/.installed ]]; then
    rm -rf "$home"
    mkdir -p "$(dirname "$home")"
    "install_$server" >&2
    touch "$home/.installed"
fi
echo "$home/bin/$server"
