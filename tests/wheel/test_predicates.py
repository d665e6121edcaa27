"""Seeded random predicates keep the rows that the engine itself keeps after a full scan."""

import math
import operator
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import parquet_rebase as pr
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import ZONE

ROUNDS = 400
POOLS = {
    "number": (pa.int32(), [-5, 0, 1, 7, 2**31 - 1]),
    "real": (pa.float64(), [-1.5, 0.0, 0.1, math.inf, math.nan]),
    "amount": (pa.decimal128(9, 2), [Decimal("-1.00"), Decimal("0.10"), Decimal("2.55")]),
    "word": (pa.string(), ["", "a", "b'c", "z", "é"]),
    "flag": (pa.bool_(), [False, True]),
    "day": (pa.date32(), [date(1, 1, 1), date(1000, 2, 28), date(1000, 3, 1), date(1582, 10, 15), date(2020, 1, 1)]),
    "moment": (
        pa.timestamp("us", "UTC"),
        [datetime(*parts, tzinfo=UTC) for parts in [(1, 1, 2), (1500, 3, 1, 0, 0, 0, 1), (1899, 12, 31), (2020, 1, 1)]],
    ),
}
# Constants that no row has, some of them between two values of the column's type.
STRANGERS = {
    "number": [3, 0.5, 2**40],
    "amount": [Decimal("0.105"), 2],
    "day": [date(1, 1, 3), date(1582, 10, 10)],
    "part": [0, 1, 9],
}
OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three legacy files, whose short row groups have few distinct values, so that many can be skipped."""
    folder = tmp_path_factory.mktemp("table")
    chance = random.Random(1)
    for part in range(3):
        columns = {"id": pa.array(range(part * 120, (part + 1) * 120))}
        for name, (data_type, pool) in POOLS.items():
            groups = [chance.choices(chance.sample([*pool, None], 2), k=10) for _ in range(12)]
            columns[name] = pa.array([value for group in groups for value in group], data_type)
        path = folder / f"part={part}" / "file"
        pr.write_table(pa.table(columns), path, for_spark_2_4=True, output_time_zone=ZONE, row_group_size=10)
    return folder


def random_test(chance):
    name = chance.choice([*POOLS, "part"])
    constants = POOLS.get(name, (None, []))[1] + STRANGERS.get(name, [])
    kind = chance.choice([*OPERATORS, "in", "in", "null", "between"])
    if kind == "in":
        return name, kind, chance.choices([*constants, None], k=chance.randint(1, 3))
    return name, kind, chance.choices(constants, k=2)


def random_tree(chance, depth=3):
    kind = chance.choice(["test", "and", "and", "or", "not"]) if depth else "test"
    if kind == "test":
        return kind, random_test(chance)
    return kind, [random_tree(chance, depth - 1) for _ in range(1 if kind == "not" else 2)]


def for_polars(tree):
    match tree:
        case "not", [term]:
            return ~for_polars(term)
        case "and", [left, right]:
            return for_polars(left) & for_polars(right)
        case "or", [left, right]:
            return for_polars(left) | for_polars(right)
        case _, (name, "in", values):
            return pl.col(name).is_in(values, nulls_equal=len(values) == 2)
        case _, (name, "null", _):
            return pl.col(name).is_null()
        case _, (name, "between", [low, high]):
            return pl.col(name).is_between(pl.lit(low), pl.lit(high), closed="right")
        case _, (name, kind, [value, _]):
            return OPERATORS[kind](pl.col(name), pl.lit(value))


def sql_constant(value):
    if value is None:
        return "NULL"
    if isinstance(value, int | Decimal):
        return str(value)
    quoted = "'" + str(value).replace("'", "''") + "'"
    return quoted + {float: "::DOUBLE", date: "::DATE", datetime: "::TIMESTAMPTZ", str: ""}[type(value)]


def as_sql(tree):
    match tree:
        case "not", [term]:
            return f"NOT ({as_sql(term)})"
        case "and" | "or" as word, [left, right]:
            return f"({as_sql(left)}) {word} ({as_sql(right)})"
        case _, (name, "in", values):
            return f'"{name}" IN ({", ".join(map(sql_constant, values))})'
        case _, (name, "null", _):
            return f'"{name}" IS NULL'
        case _, (name, "between", [low, high]):
            return f'"{name}" BETWEEN {sql_constant(low)} AND {sql_constant(high)}'
        case _, (name, kind, [value, _]):
            return f'"{name}" {kind} {sql_constant(value)}'


def test_polars_keeps_its_own_rows(folder):
    chance = random.Random(2)
    lazy = pr.scan_polars(folder)
    whole = lazy.collect()
    compared = 0
    for _ in range(ROUNDS):
        try:
            predicate = for_polars(random_tree(chance))
            expected = whole.filter(predicate)["id"]
        except (TypeError, pl.exceptions.PolarsError):
            # Polars itself refuses some mixtures of types.
            continue
        assert lazy.filter(predicate).select("id").collect()["id"].equals(expected), predicate
        compared += 1
    assert compared > ROUNDS // 2


def test_duckdb_keeps_its_own_rows(folder):
    chance = random.Random(3)
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", folder)
    connection.sql("CREATE TABLE whole AS FROM t")
    for _ in range(ROUNDS):
        query = f"WHERE {as_sql(random_tree(chance))} ORDER BY id"
        expected = connection.sql(f"SELECT id FROM whole {query}").fetchall()
        assert connection.sql(f"SELECT id FROM t {query}").fetchall() == expected, query


def random_tuple(chance):
    name = chance.choice(list(POOLS))
    pool = POOLS[name][1]
    kind = chance.choice([*OPERATORS, "==", "in", "not in"])
    if "in" in kind:
        return name, kind, [chance.choice(pool), chance.choice([*pool, None])]
    return name, kind, chance.choice(pool)


def test_tuples_keep_the_rows_that_pyarrow_keeps(folder):
    chance = random.Random(4)
    whole = pr.read_table(folder)
    for _ in range(ROUNDS):
        filters = [[random_tuple(chance) for _ in range(chance.randint(1, 2))] for _ in range(chance.randint(1, 2))]
        expected = whole.filter(pq.filters_to_expression(filters))["id"].to_pylist()
        assert pr.read_table(folder, columns=["id"], filters=filters)["id"].to_pylist() == expected, filters


def test_a_predicate_that_is_too_deep_for_us_is_left_to_polars(folder):
    predicate = pl.col("id") == 0
    for number in range(1, 250):
        predicate = (predicate | (pl.col("id") == number)) & (pl.col("id") >= 0)
    assert pr.scan_polars(folder).filter(predicate).select(pl.len()).collect().item() == 250
