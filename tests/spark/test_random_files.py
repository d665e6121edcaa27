"""Spark 2.4 reads files with random schemas, properties and cardinalities, with several pages and full dictionaries."""

import os
import random
from datetime import date, timedelta

import ours
import pyarrow as pa
import pytest
from session import OLD

ZONE = "UTC"
EPOCH = date(1970, 1, 1)
FIRST_DAY = (date(1, 1, 1) - EPOCH).days
GAP = range((date(1582, 10, 5) - EPOCH).days, (date(1582, 10, 15) - EPOCH).days)


def day_of(key):
    day = FIRST_DAY + key * 7919 % 3_650_000
    return day + 10 if day in GAP else day


def as_digits(key):
    return int((EPOCH + timedelta(days=day_of(key))).isoformat().replace("-", ""))


# Each type: how a key becomes a value, the SQL that makes a number of that, and the number that it has to be.
DIGITS = "bigint(replace(substr(string({}), 1, 10), '-', ''))"
TYPES = [
    (pa.date32(), day_of, DIGITS, as_digits),
    (pa.date32(), day_of, DIGITS, as_digits),
    (pa.timestamp("us", "UTC"), lambda key: day_of(key) * 86_400_000_000, DIGITS, as_digits),
    (pa.timestamp("ms", "UTC"), lambda key: day_of(key) * 86_400_000, DIGITS, as_digits),
    (pa.int32(), int, "bigint({})", int),
    (pa.int64(), int, "{}", int),
    (pa.float64(), float, "bigint({})", int),
    (pa.string(), lambda key: f"{key:020}", "bigint({})", int),
    (pa.bool_(), lambda key: key % 2 == 1, "bigint({})", lambda key: key % 2),
    (pa.decimal128(9, 0), int, "bigint({})", int),
    (pa.decimal128(30, 0), int, "bigint({})", int),
]


def random_keys(chance, rows):
    distinct = chance.choice([1, 10, 300, 20_000, 10**6])
    # A dictionary that grows late fills up after its first pages.
    calm_rows = chance.choice([0, rows // 2])
    keys = [chance.randrange(min(distinct, 10) if row < calm_rows else distinct) for row in range(rows)]
    if chance.random() < 0.25:
        keys.sort()
    share_of_nulls = chance.choice([0, 0.1, 0.9])
    return [None if chance.random() < share_of_nulls else key for key in keys]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_FILES", 16))))
def test_spark_2_4_reads_a_random_file(sparks, seed, tmp_path):
    chance = random.Random(seed)
    rows = chance.randrange(30_000, 70_000)
    # With a nested column, Spark would not use its vectorized reader.
    may_nest = seed % 4 == 3
    columns, sums, expected = {"id": pa.array(range(rows))}, [], []
    first = chance.randrange(rows)
    for number, (kind, to_value, to_number, number_of) in enumerate(chance.sample(TYPES, 5)):
        keys, name = random_keys(chance, rows), f"c{number}"
        array, path = pa.array([None if key is None else to_value(key) for key in keys], kind), name
        if may_nest and number % 2:
            array, path = pa.StructArray.from_arrays([array], ["field"]), f"{name}.field"
        elif may_nest:
            array, path = pa.ListArray.from_arrays(range(rows + 1), array), f"{name}[0]"
        columns[name] = array
        sums.append(f"coalesce(sum({to_number.format(path)} * (id % 97 + 1)), 0)")
        expected.append(
            sum(number_of(key) * (row % 97 + 1) for row, key in enumerate(keys) if key is not None and row >= first)
        )

    settings = [
        chance.choice(["int96", "micros", "millis"]),
        f"dictionary_bytes={chance.choice([1000, 65_536, 1 << 20])}",
        f"page_rows={chance.choice([1000, 5000, 20_000])}",
        f"row_group_rows={chance.choice([25_000, 1 << 20])}",
    ]
    ours.write_for_spark_2_4(pa.table(columns), tmp_path / "part", ZONE, *settings)
    query = f"SELECT {', '.join(sums)} FROM t WHERE id >= {first}"
    assert sparks(OLD, ZONE).read(tmp_path / "part", query) == [expected]
