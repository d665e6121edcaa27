#!/usr/bin/env bash
# Checks that the core needs no Arrow, builds for WebAssembly with its oldest Rust, and serves a program on parquet 58.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

crates=$(cargo tree --quiet --locked --package parquet-rebase-core --edges normal,build --prefix none | tail --lines +2)
if grep --extended-regexp '^(arrow|parquet)' <<<"$crates"; then
    echo "The core must not depend on these." >&2
    exit 1
fi

oldest=$(sed --quiet 's/^rust-version = "\(.*\)"/\1/p' core/Cargo.toml)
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

example=(--manifest-path core/examples/parquet-58/Cargo.toml)
cargo fmt --check "${example[@]}"
cargo clippy --quiet --locked "${example[@]}" -- -D warnings
printed=$(cargo run --quiet --locked "${example[@]}" -- testdata/spark-2.4.8-int96.parquet America/Los_Angeles)
# These are what Spark 2.4.8 was given to write.
for label in 0001-01-01, 1001-01-01, 1582-10-04, 0001-01-01T00:00:00 1001-01-01T01:02:03.123456 1850-01-01T01:01:01; do
    grep --quiet --fixed-strings "  $label" <<<"$printed" || { echo "$label is missing from: $printed" >&2; exit 1; }
done
