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
