#!/usr/bin/env python3
"""Measures a real Spark's rebasing, and writes the crate's zone table and the answers that the tests expect."""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SPARK = "4.3.0"
ROOT = Path(__file__).resolve().parents[2]
DAY = 86_400
FIRST_GREGORIAN_MIDNIGHT = -141_427 * DAY
GENERATED = f"# Measured from Spark {SPARK} by testdata/scripts/measure_calendar.py. Do not edit.\n"

Jumps = list[tuple[int, int]]


def measure() -> dict[str, dict[str, Jumps]]:
    home = subprocess.check_output([ROOT / "tests/spark/install.sh", SPARK], text=True).strip()
    jars = next(Path(home).glob("lib/*/site-packages/pyspark/jars"))
    program = Path(__file__).with_name("MeasureCalendar.java")
    measured: dict[str, dict[str, Jumps]] = defaultdict(dict)
    for line in subprocess.check_output(["java", "-cp", f"{jars}/*", program], text=True).splitlines():
        subject, direction, *jumps = line.split()
        measured[subject][direction] = [(int(at), int(shift)) for at, shift in (jump.split(":") for jump in jumps)]
    return measured


def spell(jumps: Jumps, separator: str) -> str:
    return separator.join(f"{at}:{shift}" for at, shift in jumps) or "-"


def table_row(zone: str, read: Jumps, write: Jumps) -> str:
    """The calendars' own jumps follow from the two offsets, so only the later ones are kept."""
    after_1582 = FIRST_GREGORIAN_MIDNIGHT + 2 * DAY
    legacy_offset, earliest_offset = (
        FIRST_GREGORIAN_MIDNIGHT - max(at for at, _ in jumps if at < after_1582) for jumps in (read, write)
    )
    later = [spell([jump for jump in jumps if jump[0] >= after_1582], ",") for jumps in (read, write)]
    return f"{zone} {legacy_offset} {earliest_offset} {later[0]} {later[1]}\n"


def zone_table(measured: dict[str, dict[str, Jumps]]) -> str:
    legend = "# zone, legacy offset, earliest offset, jumps after 1582 on read, on write (at:shift). All in seconds.\n"
    rows = (table_row(zone, jumps["read"], jumps["write"]) for zone, jumps in measured.items() if zone != "days")
    return GENERATED + legend + "".join(rows)


def answers(measured: dict[str, dict[str, Jumps]]) -> str:
    legend = "# subjects, direction, then at:shift for the first value and every jump. Instants are in seconds.\n"
    subjects: dict[str, list[str]] = defaultdict(list)
    for subject, directions in measured.items():
        for direction, jumps in directions.items():
            subjects[f"{direction} {spell(jumps, ' ')}"].append(subject)
    return GENERATED + legend + "".join(f"{','.join(names)} {answer}\n" for answer, names in subjects.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the committed files and change nothing")
    check = parser.parse_args().check
    measured = measure()
    outputs = {"core/src/internal/zones.txt": zone_table(measured), "testdata/calendar-jumps.txt": answers(measured)}
    for name, text in outputs.items():
        if not check:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            print(f"{name} differs from what Spark {SPARK} answers", file=sys.stderr)
            return 1
    print(f"{len(measured) - 1} zones measured")
    return 0


if __name__ == "__main__":
    sys.exit(main())
