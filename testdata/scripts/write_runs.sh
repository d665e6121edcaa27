#!/usr/bin/env bash
# Keeps a mirror, and a repaired table with its backup, as the command of one release makes them.
# Usage: testdata/scripts/write_runs.sh COMMAND
set -euo pipefail

command=$(realpath "${1:?usage: write_runs.sh COMMAND}")
testdata=$(realpath "$(dirname "$0")/..")
kept=$testdata/runs-$("$command" --version | cut --delimiter ' ' --fields 2)
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p table/p=1 table/p=2
cp "$testdata/spark-2.4.8-int96.parquet" table/p=1/part
cp "$testdata/spark-4.3.0-legacy.avro" table/p=2/part
# A stamp has the time of its input, which git does not keep. The tests set this one again.
touch --date @1600000000 table/*/part
"$command" convert table mirror --to corrected --time-zone America/Los_Angeles
"$command" convert table --in-place --backup backup --to corrected --time-zone America/Los_Angeles
mkdir "$kept"
cp --recursive table mirror backup "$kept"
