#!/usr/bin/env bash
# Repairs, verifies and restores a table of Spark's files with a built command.
# Usage: release/main_job.sh COMMAND...
set -euo pipefail

testdata=$(dirname "$0")/../testdata
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/table"
cp "$testdata"/spark-* "$work/table"
zone=(--time-zone America/Los_Angeles)

"$@" convert "$work/table" --in-place --backup "$work/backup" --to corrected "${zone[@]}"
"$@" inspect "$work/table" --check >/dev/null
"$@" verify "$work/backup" "$work/table" "${zone[@]}"
# Spark 4 wrote the same rows in the corrected calendar, so this holds the kernels to its answers.
"$@" verify "$testdata/spark-4.3.0-corrected-micros.parquet" "$work/table/spark-4.3.0-legacy-int96.parquet"
"$@" restore "$work/table" --backup "$work/backup"
for original in "$testdata"/spark-*; do
    cmp "$original" "$work/table/$(basename "$original")"
done
