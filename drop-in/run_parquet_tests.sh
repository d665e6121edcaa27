#!/usr/bin/env bash
# Runs the integration tests that `parquet` ships, from cargo's copy, against `parquet` and against this crate.
# Prints the tests that pass on `parquet` and fail here. The argument is the `data` folder of apache/parquet-testing.
set -euo pipefail

export PARQUET_TEST_DATA=$(realpath "${1:?name the data folder of apache/parquet-testing}")
here=$(cd "$(dirname "$0")" && pwd)
cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
package=$cache/parquet-tests
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}

manifest=$(cargo metadata --format-version 1 --manifest-path "$here/Cargo.toml" | grep -o '"[^"]*/parquet-60[^/"]*/Cargo.toml"')
upstream=$(dirname "$(tr -d '"' <<<"$manifest")")

# Writes a package whose tests are those of `parquet`, and whose `parquet` is the dependency in $1.
write_package() {
    mkdir -p "$package"
    cp "$here/../Cargo.lock" "$package/"
    cat >"$package/Cargo.toml" <<TOML
[package]
name = "parquet-tests"
edition = "2024"

[workspace]

# The tests ask for these by name.
[features]
default = ["arrow", "async", "crc", "encryption", "flate2", "lz4", "snap", "zstd"]
arrow = []
async = []
crc = []
encryption = []
flate2 = []
lz4 = []
snap = []
zstd = []

[dependencies]
parquet = { $1, features = ["async", "crc", "encryption"] }
arrow = { version = "60.2", default-features = false, features = ["ipc", "json", "prettyprint", "test_utils"] }
arrow-array = "60.2"
arrow-buffer = "60.2"
arrow-cast = "60.2"
arrow-data = "60.2"
arrow-schema = "60.2"
arrow-select = "60.2"
bytes = "1"
chrono = "0.4"
futures = "0.3"
half = "2"
insta = "1"
num-traits = "0.2"
object_store = "0.14"
proptest = { version = "1", default-features = false, features = ["std"] }
rand = "0.10"
ring = "0.17"
tempfile = "3"
tokio = { version = "1", features = ["fs", "io-util", "macros", "rt-multi-thread", "sync"] }

[profile.dev]
debug = false
TOML
    # Some tests open files beside their source, and some write snapshots there.
    rm -rf "$package/tests"
    mkdir "$package/tests"
    for suite in arrow_reader arrow_writer encryption; do
        cp -r "$upstream/tests/$suite" "$package/tests/"
        printf '\n[[test]]\nname = "%s"\npath = "tests/%s/mod.rs"\n' "$suite" "$suite" >>"$package/Cargo.toml"
    done
    cp "$upstream/tests/ieee754_nan_interop.rs" "$package/tests/"
}

# Runs the tests against the dependency in $2, and lists those that pass in the file $1.passed.
run_against() {
    write_package "$2"
    (cd "$package" && cargo test --quiet --no-run && { cargo test --no-fail-fast >"$1.log" 2>&1 || true; })
    sed -n 's/^test \(.*\) \.\.\. ok$/\1/p' "$package/$1.log" | sort >"$package/$1.passed"
}

# The tests also use what this crate has only under `stored`. This package puts that back into its old places.
write_tree_with_stored_items() {
    mkdir -p "$cache/parquet-tree/src"
    cat >"$cache/parquet-tree/Cargo.toml" <<TOML
[package]
name = "parquet-tree"
edition = "2024"

[workspace]

[features]
async = []
crc = []
encryption = []

[dependencies]
ours = { package = "parquet-rebase-drop-in", path = "$here", features = ["async", "crc", "encryption"] }
TOML
    cat >"$cache/parquet-tree/src/lib.rs" <<RUST
pub use ours::stored::*;
pub mod arrow {
    pub use ours::arrow::*;
    pub use ours::stored::arrow::{FieldLevels, parquet_to_arrow_field_levels};
    pub mod arrow_reader {
        pub use ours::arrow::arrow_reader::*;
        pub use ours::stored::arrow::arrow_reader::RowGroups;
    }
    pub mod arrow_writer {
        pub use ours::arrow::arrow_writer::*;
        pub use ours::stored::arrow::arrow_writer::{
            ArrowColumnChunk, ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory, compute_leaves,
        };
    }
}
pub mod file {
    pub use ours::file::metadata;
    pub use ours::stored::file::*;
}
RUST
}

write_tree_with_stored_items
run_against parquet 'version = "60.2"'
run_against drop-in "package = \"parquet-tree\", path = \"$cache/parquet-tree\""

cd "$package"
comm -23 parquet.passed drop-in.passed
echo "$(comm -12 parquet.passed drop-in.passed | wc -l) of the $(wc -l <parquet.passed) tests that pass on parquet pass here."
echo "The failures are in $package/drop-in.log."
