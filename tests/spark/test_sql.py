"""`sql` gives Spark's answers on 0001-01-01 and 9999-12-31."""

import json

import ours
import pytest
from session import NEWEST

CUSTOMERS = ours.ROOT / "testdata/field/customers.parquet"
NOON_IN_SUMMER = "TIMESTAMP '9999-07-01 12:00:00'"
# Each expression is evaluated on every row, and must be an integer, a boolean or a date.
EXPRESSIONS = [
    "CAST(ts_from AS DATE)",
    "to_date(ts_to)",
    "CAST(date_trunc('week', ts_from) AS DATE) = CAST(date_trunc('week', valid_from) AS DATE)",
    "CAST(date_trunc('quarter', ts_to) AS DATE)",
    "CAST(date_trunc('year', valid_to) AS DATE)",
    "date_trunc('hour', ts_from) = ts_from",
    "date_part('hour', ts_from)",
    "date_part('year', ts_to)",
    "date_part('hour', ts_to - INTERVAL '6' MONTH)",
    "ts_to - INTERVAL '6' MONTH = TIMESTAMP '9999-06-30 23:59:59.999999'",
    "ts_from + INTERVAL '1' DAY > TIMESTAMP '0001-01-01 23:59:59'",
    f"date_part('hour', least(ts_to, {NOON_IN_SUMMER}))",
    "date_part('hour', coalesce(nullif(ts_to, ts_to), '9999-07-01 12:00:00'))",
    "date_part('hour', coalesce(nullif(ts_to, ts_to), DATE '9999-07-01'))",
    "CAST(CAST(ts_from AS STRING) AS TIMESTAMP) = ts_from",
    "to_timestamp('0001-01-01 00:00:00') = ts_from",
    "nullif(ts_from, TIMESTAMP '0001-01-01 00:00:00') IS NULL",
    "CAST(coalesce(ts_to, valid_to, now()) AS DATE) > DATE '9000-01-01'",
    "CAST(CASE WHEN id < 9 THEN valid_from ELSE ts_to END AS DATE)",
    "CAST(greatest(valid_from, ts_from) AS DATE)",
    "ts_from BETWEEN valid_from AND valid_to",
    "ts_from IN (DATE '0001-01-01', TIMESTAMP '1753-01-01 00:00:00')",
    "valid_from < now()",
    "valid_to > TIMESTAMP '9999-12-30 12:00:00'",
    "ts_from = (SELECT min(valid_from) FROM t)",
    "lag(ts_from, 1, TIMESTAMP '0001-01-01 00:00:00') OVER (ORDER BY id) = ts_from",
    "bal = 34.12 OR big > 0.1234567890123456789",
]
QUERIES = [
    *(f"SELECT {expression} FROM t ORDER BY id" for expression in EXPRESSIONS),
    "SELECT count(*) FROM t a JOIN t b ON a.ts_from = b.valid_from",
    "SELECT count(*) FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.valid_from = a.ts_from)",
    "SELECT count(*) FROM t GROUP BY date_trunc('month', ts_from) ORDER BY 1",
    "SELECT count(*) FROM t GROUP BY ROLLUP (date_trunc('year', ts_to)) ORDER BY 1",
    "SELECT count(DISTINCT x) FROM (SELECT valid_from x FROM t UNION ALL SELECT ts_from FROM t) u WHERE x < now()",
    "SELECT count(*) FROM (SELECT TIMESTAMP '0001-01-01 00:00:00' x INTERSECT SELECT ts_from FROM t) u",
    "SELECT count(*) FROM t JOIN (VALUES (TIMESTAMP '0001-01-01 00:00:00'), (NULL)) v(x) ON ts_from = x",
]


def as_text(value):
    return str(value).lower()


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_on_sentinels_gives_sparks_answer(sparks, query):
    spark = sparks(NEWEST)
    flags = ["--table", f"t={CUSTOMERS}", "--time-zone", spark.zone, "--format", "jsonl"]
    found = [as_text(*json.loads(line).values()) for line in ours.command("sql", query, *flags).stdout.splitlines()]
    assert found == [as_text(value) for (value,) in spark.read(CUSTOMERS, query)]
