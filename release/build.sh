#!/usr/bin/env bash
# Builds the wheel and the standalone command for any Linux with glibc 2.17 or later, and checks both.
# Usage: release/build.sh OUT [x86_64|aarch64]
# For another processor than this machine's, the checks need qemu-user and Debian's libc6 for cross compiling.
set -euo pipefail

mkdir -p "${1:?usage: build.sh OUT [x86_64|aarch64]}"
out=$(realpath "$1")
processor=${2:-x86_64}
target=$processor-unknown-linux-gnu
cd "$(dirname "$0")/.."

cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
tools=$cache/release-tools
if ! cmp --silent release/requirements.txt "$tools/requirements.txt"; then
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement release/requirements.txt
    cp release/requirements.txt "$tools"
fi
[[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
export PATH=$tools/bin:$PATH CARGO_PROFILE_RELEASE_STRIP=true
version=$(cargo pkgid --package parquet-rebase | sed 's/.*[@#]//')

# zig links against the symbols of an old glibc, whichever this machine has. maturin and cargo-zigbuild call it
# through different scripts, so in one folder each would undo the other's build.
maturin build --locked --release --zig --compatibility manylinux_2_17 --target "$target" --out "$out" \
    --target-dir "$cache/release-wheel"
wheel=$(echo "$out"/parquet_rebase-"$version"-*manylinux_2_17_"$processor"*.whl)
auditwheel show "$wheel"
abi3audit --strict "$wheel"
if [[ $processor == "$(uname --machine)" ]]; then
    # The environment is empty, and pip may not compile.
    python3 -m venv --clear "$cache/release-check"
    "$cache/release-check/bin/pip" install --quiet --disable-pip-version-check --no-index "$wheel"
    release/main_job.sh "$cache/release-check/bin/parquet-rebase"
fi

cargo zigbuild --locked --release --target "$target.2.17" --features cli,stores,delta,datafusion --bin parquet-rebase \
    --target-dir "$cache/release-target"
command=$cache/release-target/$target/release/parquet-rebase
newest_glibc=$(readelf --version-info "$command" | grep --only-matching 'GLIBC_2\.[0-9]*' | cut --delimiter . --fields 2 | sort --numeric-sort | tail --lines 1)
((newest_glibc <= 17)) || { echo "$command needs glibc 2.$newest_glibc" >&2; exit 1; }
if [[ $processor == "$(uname --machine)" ]]; then
    release/main_job.sh "$command"
else
    release/main_job.sh "qemu-$processor" -L "/usr/$processor-linux-gnu" "$command"
fi
# An archive is a third of the size, and keeps the right to execute.
archive=$out/parquet-rebase-$version-linux-$processor.tar.gz
tar --create --gzip --file "$archive" --owner 0 --group 0 LICENSE --directory "$(dirname "$command")" parquet-rebase
du --human-readable "$wheel" "$archive" "$command"
