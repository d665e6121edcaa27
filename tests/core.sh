#!/usr/bin/env bash
# Checks that the core needs no Arrow, builds for WebAssembly, and serves a program on parquet 58.
# Also that the default build is small, and compiles with the oldest Rust that `parquet` takes.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

crates=$(cargo tree --quiet --locked --package parquet-rebase-core --edges normal,build --prefix none | tail --lines +2)
if grep --extended-regexp '^(arrow|parquet)' <<<"$crates"; then
    echo "The core must not depend on these." >&2
    exit 1
fi

# Lists the crates that a package is built from, without their versions.
crates_of() {
    cargo tree --quiet --locked --edges normal --prefix none --format '{p}' --package "$@" | cut -d ' ' -f 1 | sort -u
}
own=$(cargo tree --quiet --locked --edges normal --prefix none --depth 1 | tail --lines +2 | cut -d ' ' -f 1 | xargs)
if [[ $own != "arrow bytes iana-time-zone parquet parquet-rebase-core thiserror" ]]; then
    echo "The default build has other dependencies than before: $own" >&2
    exit 1
fi
if crates_of parquet-rebase-drop-in --no-default-features | grep --extended-regexp '^(brotli|flate2|lz4|snap|zstd)'; then
    echo "These codecs cannot be turned off." >&2
    exit 1
fi

oldest=$(sed --quiet 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
toolchain=$cache/rust-$oldest
if [[ ! -e $toolchain/.installed ]]; then
    rm -rf "$toolchain"
    micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge --no-deps \
        "rust=$oldest" "rust-std-x86_64-unknown-linux-gnu=$oldest" "rust-std-wasm32-unknown-unknown=$oldest"
    touch "$toolchain/.installed"
fi
for target in wasm32-unknown-unknown x86_64-unknown-linux-gnu; do
    RUSTC=$toolchain/bin/rustc cargo build --quiet --locked --package parquet-rebase-core --target "$target" \
        --target-dir "$toolchain/target"
done
RUSTC=$toolchain/bin/rustc cargo check --quiet --locked --package parquet-rebase-drop-in --no-default-features \
    --features async --target-dir "$toolchain/target"

example=(--manifest-path core/examples/parquet-58/Cargo.toml)
cargo fmt --check "${example[@]}"
cargo clippy --quiet --locked "${example[@]}" -- -D warnings
printed=$(cargo run --quiet --locked "${example[@]}" -- testdata/spark-2.4.8-int96.parquet America/Los_Angeles)
# These are what Spark 2.4.8 was given to write.
for label in 0001-01-01, 1001-01-01, 1582-10-04, 0001-01-01T00:00:00 1001-01-01T01:02:03.123456 1850-01-01T01:01:01; do
    grep --quiet --fixed-strings "  $label" <<<"$printed" || { echo "$label is missing from: $printed" >&2; exit 1; }
done
