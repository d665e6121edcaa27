"""What has to work alike on S3, Azure and HDFS."""

import json

import ours
from files import CUSTOMERS, TO_CORRECTED, YEAR_1, assert_is_corrected, by_pyarrow, legacy_file


def test_a_table_with_odd_keys_is_read_converted_and_brought_home(store, tmp_path):
    key = "at=2020-01-01 00%3A00%3A00/city=São Paulo+1/part-0.parquet"
    (tmp_path / "local" / key).parent.mkdir(parents=True)
    (tmp_path / "local" / key).write_bytes(CUSTOMERS)
    legacy, fixed = f"{store.root}/odd/legacy", f"{store.root}/odd/fixed/"
    ours.command("convert", tmp_path / "local", legacy, "--to", "legacy", "--time-zone", "America/Los_Angeles")

    report = json.loads(ours.command("inspect", legacy, "--json", "--check", status=3).stdout)
    assert report["path"] == f"{legacy}/{key}"
    row = ours.cat(legacy, "--where", "valid_from = '0001-01-01'", "--columns", "at,city").to_pylist()[0]
    assert row == {"at": "2020-01-01 00:00:00", "city": "São Paulo+1"}
    query = "SELECT min(valid_from) first FROM t WHERE city LIKE 'São%'"
    assert json.loads(ours.command("sql", query, "--table", f"t={legacy}", "--format", "jsonl").stdout) == {
        "first": "0001-01-01"
    }

    ours.command("convert", legacy, fixed, *TO_CORRECTED, "--verify")
    assert b"1 already done" in ours.command("convert", legacy, fixed, *TO_CORRECTED).stderr
    ours.command("convert", f"{fixed}{key}", f"file://{tmp_path}/home.parquet", *TO_CORRECTED)
    assert by_pyarrow((tmp_path / "home.parquet").read_bytes())["valid_from"][0].as_py() == YEAR_1
    assert len(store.keys("odd/fixed")) == 2
    if not store.root.startswith("hdfs"):
        # The JVM's spelling of such a name depends on the locale.
        assert store.keys("odd/fixed") == ["_SUCCESS", key]


def test_a_large_file_replaces_another_only_if_asked(store):
    original = legacy_file(2_500_000)
    store.put("large/in.parquet", original)
    store.put("large/out.parquet", b"old")
    convert = ["convert", f"{store.root}/large/in.parquet", f"{store.root}/large/out.parquet", "--to", "corrected"]
    assert b"--overwrite" in ours.command(*convert, status=1).stderr
    assert store.get("large/out.parquet") == b"old"

    ours.command(*convert, "--overwrite", "--verify")
    assert_is_corrected(store.get("large/out.parquet"), original)
    assert store.keys("large") == ["in.parquet", "out.parquet"]


def test_a_table_is_repaired_in_place_and_a_mirror_follows_it(store):
    original = legacy_file(3)
    for key in ["t/p=1/a", "t/p=2/a"]:
        store.put(f"repair/{key}", original)
    table, saved, mirror = (f"{store.root}/repair/{name}" for name in ["t", "saved", "mirror"])
    ours.command("convert", table, mirror, "--to", "corrected")
    ours.command("convert", table, "--in-place", "--backup", saved, "--to", "corrected", "--include", "p=1")
    assert [key for key in store.keys("repair") if "_journal/" not in key] == [
        "mirror/_SUCCESS",
        "mirror/p=1/a",
        "mirror/p=2/a",
        "saved/p=1/a",
        "t/p=1/a",
        "t/p=2/a",
    ]
    assert_is_corrected(store.get("repair/t/p=1/a"), original)
    assert store.get("repair/saved/p=1/a") == original

    store.remove("repair/t/p=2/a")
    assert b"1 removed" in ours.command("convert", table, mirror, "--to", "corrected", "--sync").stderr
    assert store.keys("repair/mirror") == ["_SUCCESS", "p=1/a"]
    assert (
        b"name a file"
        in ours.command("convert", f"{table}/p=1/a", f"{mirror}-2/", "--to", "corrected", status=1).stderr
    )


def test_a_repair_is_verified_and_restored(store, tmp_path):
    original, newer = legacy_file(3), legacy_file(4)
    for number, saved in enumerate([f"{store.root}/undo/saved", tmp_path / "saved"]):
        table = f"{store.root}/undo/t{number}"
        for key in ["p=1/a", "p=2/a"]:
            store.put(f"undo/t{number}/{key}", original)
        ours.command("convert", table, "--in-place", "--backup", saved, "--to", "corrected")
        ours.command("verify", saved, table)

        store.remove(f"undo/t{number}/p=2/a")
        store.put(f"undo/t{number}/p=2/a", newer)
        assert b"p=2/a" in ours.command("verify", saved, table, status=3).stdout
        assert b"p=2/a" in ours.command("restore", table, "--backup", saved, status=3).stderr
        assert [store.get(f"undo/t{number}/{key}") for key in store.keys(f"undo/t{number}")] == [original, newer]


def test_avro_and_its_schema_may_be_in_a_store(store):
    store.put("avro/t/a.avro", (ours.ROOT / "testdata" / "spark-4.3.0-legacy.avro").read_bytes())
    day = {"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}]}
    store.put("avro/day.avsc", json.dumps({"type": "record", "name": "r", "fields": [day]}).encode())
    flags = ["--avro-schema", f"{store.root}/avro/day.avsc", "--where", "day = '0001-01-01'"]
    assert ours.cat(f"{store.root}/avro/t", *flags).to_pylist() == [{"day": YEAR_1}]


def test_a_missing_path_is_named(store):
    error = ours.command("cat", f"{store.root}/nothing/here", status=1).stderr.decode()
    assert f"{store.root}/nothing/here: the store has no such file or directory" in error


def test_a_table_moves_from_one_cloud_to_another(s3, azure, use):
    use(s3.environment | azure.environment)
    original = legacy_file(10)
    s3.put("moving/a", original)
    ours.command("convert", "s3://lake/moving", "wasbs://lake@tester.blob.core.windows.net/moved", "--to", "corrected")
    assert_is_corrected(azure.get("moved/a"), original)
    assert ours.cat("s3n://lake/moving", "az://lake/moved")["day"].to_pylist() == [YEAR_1] * 20

    ambiguous = ["--storage-option", f"endpoint={s3.endpoint}"]
    error = ours.command("cat", "s3://lake/moving", "az://lake/moved", *ambiguous, status=1).stderr
    assert b"either of two stores" in error
