"""A Delta table in each engine, and on a cluster."""

import parquet_rebase as pr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from samples import ZONE
from tables import HISTORY, rows_of, sparks_rows
from test_engines import ENGINES


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_reads_the_live_rows_of_a_version(engine, tmp_path):
    tables.delete_by_vector(tmp_path, tables.with_column_mapping(tmp_path, "name"), [0, 7])
    latest = pa.table(ENGINES[engine](tmp_path, time_zone=ZONE))
    assert latest.column_names[:2] == ["p", "id"]
    assert rows_of(latest) == sparks_rows("a/b", deleted=[0, 7])
    assert rows_of(pa.table(ENGINES[engine](tmp_path, time_zone=ZONE, table_version=0))) == sparks_rows("a/b")


def test_workers_inspect_export_and_repair_a_table(client, tmp_path):
    folder = tables.with_a_history(tmp_path / "t")
    options = {"time_zone": ZONE, "client": client}
    assert [report["affected"] for report in pr.inspect(folder, **options)] == [True, True, False, False]
    assert pr.convert(folder, tmp_path / "out", to="corrected", **options).rows == len(HISTORY)
    assert rows_of(pq.read_table(tmp_path / "out")) == HISTORY

    assert pr.convert(folder, in_place=True, to="corrected", **options).converted == 2
    assert len(tables.actions(folder, 5, "add")) == 2
    assert rows_of(tables.query(folder)) == HISTORY
