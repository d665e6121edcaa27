#!/usr/bin/env bash
# Checks that a program written against the last release still builds, and that the default build needs no more crates.
# It does nothing in a clone that lacks that commit. The files of each release are checked by `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

last_release=4afd287
semver_checks_version=0.51.0

if ! git cat-file -e "$last_release^{commit}" 2>/dev/null; then
    echo "This clone lacks the commit $last_release, so the API is not compared with it."
    exit 0
fi

cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
mkdir "$work/released"
git archive "$last_release" | tar --extract --directory "$work/released"

# Fails if a line of the first list is missing from the second.
require_all_in() {
    local missing
    missing=$(comm -23 <(sort --unique <<<"$1") <(sort --unique <<<"$2"))
    [[ -z $missing ]] || { echo "$3:" $missing >&2; exit 1; }
}

default_crates() {
    cargo tree --quiet --locked --manifest-path "$1/Cargo.toml" --package parquet-rebase --edges normal,build --prefix none |
        cut --delimiter ' ' --fields 1
}

public_features() {
    sed --quiet '/^\[features\]/,/^\[/s/^\([a-z][a-z0-9-]*\) = .*/\1/p' "$1/Cargo.toml"
}

allowed_crates=$(default_crates "$work/released"; printf '%s\n' parquet-rebase-core thiserror thiserror-impl)
require_all_in "$(default_crates .)" "$allowed_crates" "The default build has gained these crates"
require_all_in "$(public_features "$work/released")" "$(public_features .)" "These features are gone"
tests/released_python.py "$work/released/python/parquet_rebase" python/parquet_rebase

# cargo-semver-checks would compile all dependencies anew for each side. So we make rustdoc's JSON ourselves, from the
# release's source and from today's, both under today's manifest. Only rustdoc may see that it needs a nightly feature.
cat >"$work/rustdoc" <<END
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "\$@"
END
chmod +x "$work/rustdoc"

describe_api() {
    RUSTDOC=$work/rustdoc RUSTDOCFLAGS="" cargo rustdoc --quiet --manifest-path "$1/Cargo.toml" --lib --all-features -- \
        -Z unstable-options --output-format json --document-private-items --document-hidden-items --cap-lints allow
    mv "$CARGO_TARGET_DIR/doc/parquet_rebase.json" "$2"
}

mkdir "$work/old-source"
git ls-files -z | xargs --null cp --parents --target-directory "$work/old-source"
rm -r "$work/old-source/src"
cp -r "$work/released/src" "$work/old-source"
# The release had the core's dependencies itself.
sed --in-place '/^\[dependencies\]/a multiversion = "0.9"' "$work/old-source/Cargo.toml"
describe_api "$work/old-source" "$work/released.json"
describe_api . "$work/current.json"

tool=$cache/cargo-semver-checks-$semver_checks_version
if [[ ! -x $tool/bin/cargo-semver-checks ]]; then
    # The tool's manifest optimizes its dependencies even in a debug build, which takes minutes and saves seconds.
    cargo install --quiet --locked --debug --root "$tool" --target-dir "$work/tool" \
        --config profile.dev.debug=false --config 'profile.dev.package."*".opt-level=0' \
        "cargo-semver-checks@$semver_checks_version"
fi

# The kinds of break and the broken items, without their places in the source.
breaks_in() {
    "$tool/bin/cargo-semver-checks" semver-checks --release-type minor --color never \
        --baseline-rustdoc "$work/released.json" --current-rustdoc "$1" >"$work/report" 2>&1 || true
    grep "checks: " "$work/report" >&2 || { cat "$work/report" >&2; return 1; }
    sed --quiet '/^--- failure/p; /^Failed in:/,/^$/{ s/\S*\.rs:[0-9]*//; p }' "$work/report"
}

# The tool mixes up the sync and the async builder, which share the names of methods. It does so for the release itself too.
false_alarms=$(breaks_in "$work/released.json")
breaks=$(breaks_in "$work/current.json")
# It does not follow a re-export into another crate. The test `released_paths` checks these three.
breaks=$(grep --invert-match --extended-regexp \
    'failure enum_missing:|enum parquet_rebase::(Direction|Reason|TimeZoneSource),' <<<"$breaks" || true)
require_all_in "$breaks" "$false_alarms" "These changes would break a program"
