#!/usr/bin/env bash
# Installs each package as a user would, outside the checkout, and reads 0001-01-01 from a Spark 2.4 file with it.
# The builds are not optimized, and share the dependencies in CARGO_TARGET_DIR. Those from git are of the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cp testdata/spark-2.4.8-int96.parquet "$work/legacy.parquet"

prints_the_first_day() {
    local printed
    printed=$(cd "$work" && "$@")
    grep --quiet 0001-01-01 <<<"$printed" || { echo "$1 printed: $printed" >&2; exit 1; }
}

check_python_package() {
    echo "pip install $1"
    python3 -m venv --clear "$work/venv"
    MATURIN_PEP517_ARGS="--profile dev" "$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir "$1"
    prints_the_first_day "$work/venv/bin/parquet-rebase" cat legacy.parquet --columns day
    prints_the_first_day "$work/venv/bin/python" -c 'import parquet_rebase as pr; print(pr.inspect("legacy.parquet"))'
}

tests/python.sh -m maturin build --quiet --locked --profile dev --out "$work"
tests/python.sh -m maturin sdist --out "$work"
check_python_package "$work"/*-abi3-*.whl
check_python_package "$work"/*.tar.gz
check_python_package "git+file://$checkout"

# Builds one of the examples as a program of its own, with this line among its dependencies.
check_program() {
    local example=$1 dependency=$2 extra=${3:-}
    echo "$dependency"
    mkdir -p "$work/program/src"
    cp "examples/$example.rs" "$work/program/src/main.rs"
    cp Cargo.lock "$work/program"
    cat >"$work/program/Cargo.toml" <<END
[package]
name = "program"
edition = "2024"

[profile.dev]
debug = false

[dependencies]
arrow = { version = "60.2", default-features = false }
$dependency
$extra
END
    prints_the_first_day cargo run --quiet --manifest-path program/Cargo.toml -- legacy.parquet
}

cargo package --quiet --no-verify --allow-dirty --package parquet-rebase-core --package parquet-rebase \
    --package parquet-rebase-drop-in
version=$(cargo pkgid --package parquet-rebase | sed 's/.*[@#]//')
for crate in parquet-rebase-core parquet-rebase parquet-rebase-drop-in; do
    tar --extract --touch --file "$CARGO_TARGET_DIR/package/$crate-$version.crate" --directory "$work"
done
cargo build --quiet --manifest-path "$work/parquet-rebase-core-$version/Cargo.toml"
packaged="path = '$work/parquet-rebase-$version'"
packaged_drop_in="path = '$work/parquet-rebase-drop-in-$version'"
from_git="git = 'file://$checkout'"

# A package asks the registry for the other crates. The packages beside it stand in for that.
mkdir "$work/.cargo"
cat >"$work/.cargo/config.toml" <<END
[patch.crates-io]
parquet-rebase-core = { path = '$work/parquet-rebase-core-$version' }
END

check_program print_days "parquet-rebase = { $packaged }" 'parquet = "60.2"'
check_program print_days "parquet-rebase = { $from_git }" 'parquet = "60.2"'
check_program print_days_plain "parquet = { package = 'parquet-rebase-drop-in', $from_git }"
check_program print_days_plain "parquet = { package = 'parquet-rebase-drop-in', $packaged_drop_in }" \
    "$(printf '[patch.crates-io]\nparquet-rebase = { %s }' "$packaged")"

check_command() {
    echo "cargo install $*"
    (cd "$work" && cargo install --quiet --debug --force --features cli --root "$work/installed" "$@")
    prints_the_first_day "$work/installed/bin/parquet-rebase" cat legacy.parquet --columns day
}

export CARGO_PROFILE_DEV_DEBUG=false
# The package's lock file has the core from the registry, so it cannot be held to. It still keeps the other versions.
(cd "$work/parquet-rebase-$version" && cargo update --quiet --offline --package parquet-rebase-core)
check_command --locked --path "$work/parquet-rebase-$version"
rm -r "$work/.cargo"
check_command --locked --git "file://$checkout" parquet-rebase
