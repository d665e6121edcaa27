"""Tables are repaired by their names in a real Hive metastore, and in Glue as moto serves it."""

import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path

import boto3
import parquet_rebase as pr
import pyarrow.parquet as pq
import pytest
from hive_metastore import ThriftHiveMetastore, ttypes
from samples import TESTDATA, YEAR_1, ZONE
from servers import Server, free_port, installed, wait_for_port
from session import HERE, NEWEST, OLD, Spark
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TServerSocket
from thrift.transport.TTransport import TBufferedTransport, TTransportException

PARQUET_SERDE = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
REPAIR = {"in_place": True, "to": "corrected", "time_zone": ZONE}


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    [jars] = Path(installed(HERE / "install.sh", NEWEST)).glob("lib/*/site-packages/pyspark/jars")
    port = free_port()
    launcher = Path(__file__).with_name("LoopbackMetastore.java")
    with Server(tmp_path_factory.mktemp("metastore")) as server:
        server.start(["java", "-cp", f"{jars}/*", launcher, str(port), server.folder / "warehouse"])
        wait_for_port(port)
        yield f"thrift://127.0.0.1:{port}"


def command(*arguments, status=0):
    done = subprocess.run(["parquet-rebase", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_spark_4_reads_a_repaired_table_through_the_metastore(metastore, tmp_path, client):
    table, archive, backup = tmp_path / "customers", tmp_path / "archive", tmp_path / "backup"
    with Spark(OLD, ZONE) as old:
        for folder in archive, table / "y=2019", table / "y=unlisted":
            old.write("SELECT DATE '0001-01-01' AS day, TIMESTAMP '1001-01-01 01:02:03' AS at", folder)
    originals = {path: path.read_bytes() for path in tmp_path.rglob("*.parquet")}

    with Spark(NEWEST, ZONE, metastore=metastore) as spark:
        for statement in [
            "CREATE DATABASE crm",
            "CREATE EXTERNAL TABLE crm.customers (day date, at timestamp) PARTITIONED BY (y string) "
            f"STORED AS PARQUET LOCATION '{table}'",
            f"ALTER TABLE crm.customers ADD PARTITION (y='2018') LOCATION '{archive}' PARTITION (y='2019')",
            "CREATE VIEW crm.recent AS SELECT * FROM crm.customers",
            "CREATE TABLE crm.logs (line string) STORED AS TEXTFILE",
            "CREATE TABLE crm.by_day (day date) USING parquet CLUSTERED BY (day) INTO 2 BUCKETS",
            "CREATE TABLE default.other (day date) STORED AS PARQUET",
        ]:
            spark.sql(statement)
        query = "SELECT y, string(day), string(at) FROM crm.customers WHERE day = '0001-01-01' ORDER BY y"

        tables = pr.list_tables(metastore, "CRM.*")
        assert [table["name"] for table in tables] == ["crm.by_day", "crm.customers", "crm.logs"]
        assert tables[0]["bucket_columns"] == ["day"]
        listed = tmp_path / "tables.jsonl"
        listed.write_text(command("tables", metastore, "crm").stdout)
        assert list(map(json.loads, listed.read_text().splitlines())) == tables

        assert len(spark.sql(query)) == 2
        with pytest.warns(pr.RebaseWarning, match="y=unlisted: this is not listed"):
            summary = pr.convert(tables, backup=backup, client=client, **REPAIR)
        assert summary.converted == 2
        for statement in summary.refresh:
            spark.sql(statement)
        assert spark.sql(query) == [[year, "0001-01-01", "1001-01-01 01:02:03"] for year in ("2018", "2019")]
        assert pq.read_table(archive)["day"].to_pylist() == [YEAR_1]
        changed = {path.parent for path, contents in originals.items() if path.read_bytes() != contents}
        assert changed == {archive, table / "y=2019"}

        assert (
            "2 files with 2 rows the same" in command("verify", backup, "--tables", listed, "--time-zone", ZONE).stderr
        )
        spark.sql(command("restore", "--tables", listed, "--backup", backup).stdout)
        assert {path: path.read_bytes() for path in originals} == originals
        assert len(spark.sql(query)) == 2


def test_a_metastore_that_is_not_there_is_an_error():
    done = command("tables", f"thrift://127.0.0.1:{free_port()}", status=1)
    assert "the metastore could not be read" in done.stderr and not done.stdout


@pytest.fixture(scope="module")
def glue(tmp_path_factory):
    port = free_port()
    with Server(tmp_path_factory.mktemp("glue")) as server:
        server.start([sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)])
        wait_for_port(port)
        keys = {"aws_access_key_id": "tester", "aws_secret_access_key": "tester"}
        yield boto3.client("glue", endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1", **keys)


def stored_at(location, **more):
    return {"Location": str(location), "SerdeInfo": {"SerializationLibrary": PARQUET_SERDE}, **more}


@pytest.mark.filterwarnings("ignore::parquet_rebase.RebaseWarning")
def test_a_table_of_glue_over_several_pages_and_two_stores(glue, s3, use, tmp_path):
    use(s3.environment)
    original = (TESTDATA / "spark-2.4.8-int96.parquet").read_bytes()
    s3.put("glue/events/n=0/part", original)
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive" / "part").write_bytes(original)
    locations = [f"s3://lake/glue/events/n={number}" for number in range(2499)] + [tmp_path / "archive"]

    glue.create_database(DatabaseInput={"Name": "lake"})
    delta = {"Location": "s3://lake/delta-__PLACEHOLDER__", "SerdeInfo": {"Parameters": {"path": "s3://lake/delta"}}}
    for table in [
        {"Name": "events", "StorageDescriptor": stored_at("s3://lake/glue/events"), "PartitionKeys": [{"Name": "n"}]},
        {"Name": "view", "TableType": "VIRTUAL_VIEW"},
        {"Name": "delta", "StorageDescriptor": delta, "Parameters": {"spark.sql.sources.provider": "delta"}},
        {
            "Name": "iceberg",
            "StorageDescriptor": {"Location": "s3://lake/ice"},
            "Parameters": {"table_type": "ICEBERG"},
        },
    ]:
        glue.create_table(DatabaseName="lake", TableInput=table)
    partitions = [
        {"Values": [str(number)], "StorageDescriptor": stored_at(place)} for number, place in enumerate(locations)
    ]
    for start in range(0, len(partitions), 100):
        glue.batch_create_partition(
            DatabaseName="lake", TableName="events", PartitionInputList=partitions[start : start + 100]
        )

    calls = []
    glue.meta.events.register("before-call.glue.*", lambda model, **_: calls.append(model.name))
    delta, events, iceberg = pr.list_tables("glue", "lake.*", client=glue)
    assert calls == ["GetDatabases", "GetTables", *["GetPartitions"] * 3]
    assert delta == {"name": "lake.delta", "location": "s3://lake/delta", "provider": "delta"}
    assert len(events["partitions"]) == 2500
    assert "load it with pyiceberg" in pr.inspect([iceberg])[0]["error"]

    # A location that is missing would fail each run.
    events["partitions"] = [part for part in events["partitions"] if part["values"]["n"] in ("0", "2499")]
    reports = pr.inspect(tables=[events])
    assert [(report["table"], report["partition"]) for report in reports] == [
        ("lake.events", {"n": n}) for n in ("0", "2499")
    ]
    backup = "s3://lake/glue-backup"
    assert pr.convert([events], backup=backup, **REPAIR).refresh == ("REFRESH TABLE `lake`.`events`",)
    assert s3.get("glue-backup/lake.events/n=2499/part") == original != (tmp_path / "archive" / "part").read_bytes()
    assert pr.inspect([events], affected_only=True) == []
    assert pr.verify(backup, [events], time_zone=ZONE).same == 2
    assert pr.restore([events], backup=backup).restored == 2
    assert s3.get("glue/events/n=0/part") == original == (tmp_path / "archive" / "part").read_bytes()


def test_tables_of_glue_whose_files_lie_elsewhere_are_refused_one_by_one(glue, tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    (folder / "part").write_bytes((TESTDATA / "spark-4.3.0-legacy-int96.parquet").read_bytes())
    projected = {"projection.enabled": "true"}
    symlinks = {"InputFormat": "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"}
    glue.create_database(DatabaseInput={"Name": "odd"})
    for name, parameters, more, partition in [
        ("within", {**projected, "storage.location.template": f"{folder}/${{n}}"}, {}, (["1"], folder / "1")),
        ("template", {**projected, "storage.location.template": f"{folder}-old/${{n}}"}, {}, None),
        ("registered", projected, {}, (["1"], tmp_path / "archive")),
        ("symlinks", {}, symlinks, None),
        ("short", {}, {}, (["1", "2"], folder)),
    ]:
        table = {"Name": name, "StorageDescriptor": stored_at(folder, **more), "PartitionKeys": [{"Name": "n"}]}
        glue.create_table(DatabaseName="odd", TableInput={**table, "Parameters": parameters})
        if partition:
            entry = {"Values": partition[0], "StorageDescriptor": stored_at(partition[1])}
            glue.create_partition(DatabaseName="odd", TableName=name, PartitionInput=entry)

    with pytest.raises(pr.DataError, match="odd.short: the partition"):
        pr.list_tables("glue", "odd", client=glue)
    with pytest.warns(pr.RebaseWarning):
        plan = pr.inspect(pr.list_tables("glue", ["odd.[rtw]*", "odd.symlinks"], client=glue)).tables
    assert [table["verdict"] for table in plan] == ["unread", "unread", "unread", "repairable"]
    assert "partition projection" in plan[0]["to_do"] and "symlink manifests" in plan[1]["to_do"]


class Hive:
    """Answers for one insert-only table, as the source of Hive 3 and 4 does. Hive 1 has only the old call."""

    def get_all_databases(self):
        return ["db"]

    def get_all_tables(self, _database):
        return ["t"]

    def get_table_objects_by_name(self, database, names):
        return [ttypes.Table(names[0], database, sd=ttypes.StorageDescriptor(location="/t"))]

    def get_table_objects_by_name_req(self, request):
        if ttypes.ClientCapability.INSERT_ONLY_TABLES not in request.capabilities.values:
            raise ttypes.MetaException("Your client does not appear to support insert-only tables")
        return ttypes.GetTablesResult(self.get_table_objects_by_name(request.dbName, request.tblNames))


@pytest.mark.parametrize("lacks", ["get_table_objects_by_name", "get_table_objects_by_name_req"])
def test_a_metastore_that_has_only_one_of_the_calls_for_tables(lacks):
    processor = ThriftHiveMetastore.Processor(Hive())
    del processor._processMap[lacks]
    listener = TServerSocket("127.0.0.1", port := free_port())
    listener.listen()

    def serve():
        protocol = TBinaryProtocol(TBufferedTransport(listener.accept()))
        with contextlib.suppress(TTransportException):
            while True:
                processor.process(protocol, protocol)

    threading.Thread(target=serve, daemon=True).start()
    with contextlib.closing(listener):
        assert pr.list_tables(f"thrift://127.0.0.1:{port}") == [{"name": "db.t", "location": "/t"}]
