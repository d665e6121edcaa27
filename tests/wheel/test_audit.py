"""The plan, the reports and the record, here and on a cluster."""

import pickle
import shutil

import parquet_rebase as pr
import pyarrow.parquet as pq
import pytest
from samples import TESTDATA, ZONE

BERLIN = "Europe/Berlin"


@pytest.fixture
def lake(tmp_path):
    for table, file in ("<a>", "customers"), ("b", "from-berlin"):
        (tmp_path / "lake" / table).mkdir(parents=True)
        shutil.copy(TESTDATA / "field" / f"{file}.parquet", tmp_path / "lake" / table)
    return tmp_path / "lake"


@pytest.fixture(params=[False, True])
def workers(request):
    return request.getfixturevalue("client") if request.param else None


def test_a_plan_drives_the_repair(lake, tmp_path, workers):
    audit = pr.inspect(lake, report=tmp_path / "audit.html", client=workers)
    assert [(table["verdict"], table["time_zone"]) for table in audit.tables] == [("repairable", None)] * 2
    assert ZONE in audit.tables[0]["zone_candidates"] and BERLIN in audit.tables[1]["zone_candidates"]
    for page in audit._repr_html_(), (tmp_path / "audit.html").read_text():
        assert "&lt;a&gt;" in page and "repairable" in page
    assert pickle.loads(pickle.dumps(audit)).tables == audit.tables

    repair = {"in_place": True, "backup": tmp_path / "saved", "to": "corrected", "client": workers}
    audit.tables[0]["time_zone"] = ZONE
    with pytest.raises(pr.ConvertError, match="open question") as failure:
        pr.convert(audit.tables, record=True, storage_options={"aws_session_token": "hush"}, **repair)
    last = failure.value.record[-1]
    assert (last["totals"]["converted"], last["totals"]["skipped"]) == (1, 1)
    assert "to='corrected'" in last["command"] and "hush" not in last["command"]

    assert pr.convert(pr.inspect(lake, time_zone=[ZONE, BERLIN]).tables, **repair).converted == 1
    proof = pr.verify(tmp_path / "saved", audit.tables, report=tmp_path / "proof.html", client=workers)
    assert proof.same == 2 and proof.record[0]["new_sha256"] in (tmp_path / "proof.html").read_text()


def test_a_refused_run_has_its_report(lake, tmp_path):
    with pytest.raises(pr.OptionError) as failure:
        pr.convert(lake, lake / "within", to="corrected", report=tmp_path / "run.html")
    assert failure.value.record[-1]["totals"]["skipped"] == 2
    assert "Refused" in (tmp_path / "run.html").read_text()


def test_rows_in_any_order(lake, tmp_path, workers):
    table = pr.read_table(lake / "<a>", time_zone=[BERLIN, ZONE]).sort_by([("id", "descending")])
    options = {"any_order": True, "time_zone": ZONE, "client": workers}
    pq.write_table(table, tmp_path / "copy")
    old, new = pr.verify(lake / "<a>", tmp_path / "copy", **options).fingerprints
    assert old == new

    pq.write_table(table[:-1], tmp_path / "copy")
    with pytest.raises(pr.ConvertError, match="rows, not") as failure:
        pr.verify(lake / "<a>", tmp_path / "copy", **options)
    [(file, row)] = failure.value.summary.unmatched_rows
    assert file.endswith("customers.parquet") and row.startswith(f"id: {table['id'][-1]},")
