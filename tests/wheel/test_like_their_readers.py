"""On modern files, our readers give what pyarrow's, pandas' and Dask's own give, argument by argument."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import dask.dataframe as dd
import pandas as pd
import parquet_rebase as pr
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

ROWS = 60
ROUNDS = 60
FIRST_TIME = datetime(2020, 1, 1, tzinfo=UTC)
VALUES = {
    "count": (pa.int32(), lambda draw: draw.randrange(5)),
    "ratio": (pa.float64(), lambda draw: draw.choice([0.5, -1.0, 2.25, float("nan")])),
    "name": (pa.string(), lambda draw: draw.choice(["", "a", "b", "é"])),
    "flag": (pa.bool_(), lambda draw: draw.random() < 0.5),
    "price": (pa.decimal128(5, 2), lambda draw: Decimal(draw.randrange(5)) / 4),
    "day": (pa.date32(), lambda draw: date(2020, 1, 1 + draw.randrange(5))),
    "at": (pa.timestamp("us", "UTC"), lambda draw: FIRST_TIME + timedelta(hours=draw.randrange(5))),
}
FLAT = ["id", *VALUES]
# pyarrow 16 misreads the bounds of decimals, so its own filter is no reference there.
FILTERED = [name for name in VALUES if name != "price" or not pa.__version__.startswith("16.")]


def rows(draw, first_id):
    def column(data_type, value):
        return pa.array([value(draw) if draw.random() < 0.8 else None for _ in range(ROWS)], data_type)

    order = pa.struct([("size", pa.int64()), ("placed", pa.date32())])
    return pa.table(
        {
            "id": range(first_id, first_id + ROWS),
            **{name: column(*kind) for name, kind in VALUES.items()},
            "order": column(order, lambda draw: {"size": draw.choice([1, None]), "placed": date(2021, 2, 3)}),
        }
    )


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modern") / "t"
    draw = random.Random(30)
    for number, year in enumerate([2018, 2019, 2020]):
        (folder / f"year={year}").mkdir(parents=True)
        pq.write_table(rows(draw, number * ROWS), folder / f"year={year}" / "part.parquet", row_group_size=10)
    return folder


def some_filter(draw, has_partitions):
    def test():
        name = draw.choice([*FILTERED, *(["year"] if has_partitions else [])])
        value = (lambda draw: draw.randrange(2018, 2021)) if name == "year" else VALUES[name][1]
        operator = draw.choice(["==", "!=", "<", "<=", ">", ">=", "in", "not in"])
        if name in ("ratio", "price") and "in" in operator:
            operator = "<"
        return name, operator, [value(draw), value(draw)] if "in" in operator else value(draw)

    tuples = [[test() for _ in range(draw.randint(1, 2))] for _ in range(draw.randint(1, 2))]
    expression = pq.filters_to_expression(tuples)
    computed = pc.field("id") * 2 > pc.field("count") + 100
    nested = pc.field("order", "size").is_null()
    return draw.choice([None, tuples, tuples[0], expression, ~expression, expression & computed, expression | nested])


def some_arguments(seed, table, columns):
    draw = random.Random(seed)
    is_whole = draw.random() < 0.6
    choices = [*columns, *(["year"] if is_whole else [])]
    arguments = {
        "columns": draw.choice([None, draw.sample(choices, draw.randint(1, 4))]),
        "filters": some_filter(draw, is_whole),
    }
    source = "t" if is_whole else "t/year=2019/part.parquet"
    filesystem = draw.choice(
        [None, SubTreeFileSystem(str(table.parent), LocalFileSystem()), DirFileSystem(str(table.parent))]
    )
    if filesystem is None:
        return str(table.parent / source), arguments
    return source, {**arguments, "filesystem": filesystem}


def as_documented(theirs, source):
    """The manual lists these: partitions are plain columns, and a single file has none."""
    if "year" not in theirs.column_names:
        return theirs
    if source.endswith(".parquet"):
        return theirs.drop_columns("year")
    return theirs.set_column(theirs.column_names.index("year"), "year", theirs["year"].cast(pa.int32()))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_read_table_and_scan(table, seed):
    source, arguments = some_arguments(seed, table, [*FLAT, "order", "order.size", "order.placed"])
    theirs = as_documented(pq.read_table(source, **arguments), source)
    scan = pr.scan(source, **arguments)
    for ours in (
        pr.read_table(source, **arguments),
        pa.table(scan),
        pa.Table.from_batches(scan.iter_batches(7), scan.schema),
    ):
        assert ours.schema == theirs.schema
        # As text, NaN equals NaN.
        assert str(ours.to_pylist()) == str(theirs.to_pylist())


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_read_pandas(table, seed):
    source, arguments = some_arguments(seed, table, [*FLAT, "order"])
    arguments |= random.Random(seed).choice([{}, {"dtype_backend": "pyarrow"}, {"dtype_backend": "numpy_nullable"}])
    ours, theirs = pr.read_pandas(source, **arguments), pd.read_parquet(source, **arguments)
    if "year" in ours:
        assert list(ours.pop("year")) == list(theirs["year"])
    pd.testing.assert_frame_equal(ours, theirs.drop(columns="year", errors="ignore"))


@pytest.mark.parametrize("columns", [None, ["b"], ["b", "a"]])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 16, 2),
        pd.Index([5, 3, 9]),
        pd.MultiIndex.from_arrays([list("xyz"), [1, 1, 2]], names=["k", None]),
    ],
)
def test_the_index_of_pandas(tmp_path, index, columns):
    pd.DataFrame({"a": [1, 2, 3], "b": pd.array([1, None, 3], "Int8")}, index=index).to_parquet(tmp_path / "f")
    theirs = pd.read_parquet(tmp_path / "f", columns=columns)
    pd.testing.assert_frame_equal(pr.read_pandas(tmp_path / "f", columns=columns), theirs)


@pytest.mark.parametrize("seed", range(ROUNDS // 3))
def test_read_dask(table, seed):
    draw = random.Random(seed)
    columns = ["id", *draw.sample(["count", "ratio", "name", "at"], 2)]
    filters = draw.choice([None, [("year", ">", 2018)], [("count", "in", [1, 2])], [("day", "<", date(2020, 1, 3))]])
    source = draw.choice([str(table), f"{table}/*/*.parquet"])
    backend = draw.choice(["numpy", "numpy_nullable", "pyarrow"])
    ours = pr.read_dask(source, columns=columns, filters=filters, dtype_backend=backend)
    own_backend = None if backend == "numpy" else backend
    theirs = dd.read_parquet(source, columns=columns, filters=filters, dtype_backend=own_backend)
    assert len(ours) == len(theirs.compute())
    if backend == "pyarrow" and "name" in columns:
        theirs["name"] = theirs["name"].astype(pd.ArrowDtype(pa.string()))
    pd.testing.assert_frame_equal(*(frame.compute().reset_index(drop=True) for frame in (ours, theirs)))


def test_read_schema(table):
    file = table / "year=2018" / "part.parquet"
    assert pr.read_schema(file) == pq.read_schema(file)
    assert pr.read_schema(table).names == pq.read_table(table).column_names
