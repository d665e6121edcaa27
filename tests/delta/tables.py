"""Delta tables of real Spark's files. The deltalake package makes them, but for what it cannot write."""

import base64
import json
import shutil
import struct
import uuid
import zlib
from datetime import date

import ours
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Field, QueryBuilder, Schema, convert_to_deltalake, write_deltalake

TESTDATA = ours.ROOT / "testdata"
# Every file in the catalogue has the same twelve labels. The row with the id 1 has 0001-01-01.
ANSWERS = json.loads((TESTDATA / "catalogue.json").read_text())["spark-2.4.5-micros.parquet"]
ZONE = ["--time-zone", "America/Los_Angeles"]
REPAIR = ["--in-place", "--to", "corrected", *ZONE]
YEAR_1 = date(1, 1, 1)
MICROS, INT96, CORRECTED = "spark-2.4.5-micros", "spark-2.4.8-int96", "spark-4.3.0-corrected-micros"


def of_sparks_files(folder, files, partition_type="string", **configuration):
    """`files` has the name of a test file for each value of the partition column `p`, as a directory spells it."""
    for value, name in files.items():
        (folder / f"p={value}").mkdir(parents=True)
        shutil.copy(TESTDATA / f"{name}.parquet", folder / f"p={value}" / "part-0.parquet")
    partitions = Schema([Field("p", partition_type)])
    convert_to_deltalake(folder, partition_by=partitions, partition_strategy="hive", configuration=configuration)
    return folder


def append_modern(folder, partition, ids, **options):
    """Rows whose day is the `id`th after 1970-01-01."""
    schema = pa.schema(DeltaTable(folder, **options).schema().to_arrow())
    nested = {"days": [], "at": []}
    rows = [{"id": number, "day": number, "at": 0, "nested": nested, "p": partition} for number in ids]
    write_deltalake(folder, pa.Table.from_pylist(rows, schema), mode="append", **options)


def with_a_history(folder, name=MICROS):
    """Legacy files in the partitions a and b, a corrected one in c, and modern rows that were deleted and updated."""
    of_sparks_files(folder, {"a": name, "b": name, "c": CORRECTED if name == MICROS else name, "gone": name})
    append_modern(folder, "new", range(100, 104))
    DeltaTable(folder).delete("p = 'gone'")
    DeltaTable(folder).create_checkpoint()
    DeltaTable(folder).delete("p = 'new' AND id = 100")
    DeltaTable(folder).update(updates={"id": "id + 100"}, predicate="p = 'new' AND id = 101")
    return folder


def sparks_rows(partition, deleted=()):
    pairs = enumerate(zip(ANSWERS["days"], ANSWERS["micros"], strict=True))
    return [(partition, number, day, micros) for number, (day, micros) in pairs if number not in deleted]


HISTORY = [*sparks_rows("a"), *sparks_rows("b"), *sparks_rows("c")]
HISTORY += [("new", 102, 102, 0), ("new", 103, 103, 0), ("new", 201, 101, 0)]


def rows_of(table):
    """In the form of `sparks_rows`."""
    columns = [table["p"].cast(pa.string()), table["id"], table["day"].cast(pa.int32()), table["at"].cast(pa.int64())]
    return sorted(zip(*(column.to_pylist() for column in columns), strict=True))


def query(folder, sql="SELECT * FROM t", **options):
    """The answer of deltalake, which prunes by the log's statistics and does not rebase."""
    return pa.table(QueryBuilder().register("t", DeltaTable(folder, **options)).execute(sql).read_all())


def actions(folder, version, kind):
    lines = (folder / "_delta_log" / f"{version:020}.json").read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit(folder, *new_actions):
    log = folder / "_delta_log"
    log.mkdir(parents=True, exist_ok=True)
    version = len(list(log.glob("*.json")))
    (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, new_actions)))


def protocol(reader=(), writer=()):
    features = {"readerFeatures": list(reader), "writerFeatures": [*reader, *writer]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def z85(contents):
    symbols = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    ascii85 = base64.a85encode(contents, pad=True).replace(b"z", b"!!!!!")
    return bytes(symbols[digit - 33] for digit in ascii85).decode()


def deletion_vector(folder, rows, kind):
    """Writes it as the protocol says: a magic number, and a portable Roaring bitmap that has one array of rows."""
    bitmap = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *sorted(rows))
    contents = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    vector = {"storageType": kind, "sizeInBytes": len(contents), "cardinality": len(rows)}
    if kind == "i":
        return {**vector, "pathOrInlineDv": z85(contents)}
    name = uuid.uuid4()
    file = folder / f"deletion_vector_{name}.bin"
    file.write_bytes(struct.pack(">BI", 1, len(contents)) + contents + struct.pack(">I", zlib.crc32(contents)))
    return {**vector, "offset": 1, "pathOrInlineDv": z85(name.bytes) if kind == "u" else file.as_uri()}


def delete_by_vector(folder, add, rows, kind="u"):
    """Commits that these `rows` of the file of `add` are deleted, and returns its new action."""
    old = {key: add[key] for key in ["path", "deletionVector"] if key in add}
    new = {**add, "deletionVector": deletion_vector(folder, rows, kind)}
    commit(
        folder, protocol(["deletionVectors", "columnMapping"]), {"remove": {**old, "dataChange": True}}, {"add": new}
    )
    return new


def with_vectors(folder, kind="u"):
    """Of the partition a, the rows 0, 2 and 11 are deleted."""
    of_sparks_files(folder, {"a": MICROS, "b": MICROS})
    (add,) = [add for add in actions(folder, 0, "add") if add["partitionValues"] == {"p": "a"}]
    return delete_by_vector(folder, add, [0, 2, 11], kind)


WITH_VECTORS = [*sparks_rows("a", deleted=[0, 2, 11]), *sparks_rows("b")]


def mapped_field(name, data_type, number):
    metadata = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": data_type, "nullable": True, "metadata": metadata}


def with_column_mapping(folder, mode):
    """The numbers that Spark 2.4.5 stored, under physical names and in row groups of five rows.

    The partition column comes first. `added` is in no file, and the file's own column `added` has been dropped.
    """
    stored = pq.read_table(TESTDATA / f"{MICROS}.parquet")
    # A table that maps by id finds its columns whatever they are called.
    prefix = "col" if mode == "name" else "other"

    def field(number, data_type, name=None):
        return pa.field(name or f"{prefix}-{number}", data_type, metadata={"PARQUET:field_id": str(number)})

    inner = pa.struct([field(5, pa.date32())])
    orders = pa.StructArray.from_arrays([stored["day"].chunk(0)], type=inner)
    fields = [field(1, pa.int32()), field(2, pa.date32()), field(3, stored["at"].type), field(4, inner)]
    items = pa.StructArray.from_arrays([stored["day"].chunk(0)], type=pa.struct([field(10, pa.date32())]))
    lists = pa.ListArray.from_arrays(range(13), items)
    fields += [field(6, lists.type), field(7, pa.int32(), name="added")]
    table = pa.table([stored["id"], stored["day"], stored["at"], orders, lists, stored["id"]], pa.schema(fields))
    (folder / "x7").mkdir(parents=True)
    with pq.ParquetWriter(folder / "x7" / "file.parquet", table.schema, store_schema=False) as writer:
        writer.write_table(table, row_group_size=5)
        writer.add_key_value_metadata({"org.apache.spark.version": "2.4.5"})

    order = {"type": "struct", "fields": [mapped_field("placed", "date", 5)]}
    item = {"type": "struct", "fields": [mapped_field("placed", "date", 10)]}
    columns = [("p", "string", 8), ("id", "integer", 1), ("day", "date", 2), ("at", "timestamp", 3)]
    columns += [("order", order, 4), ("orders", {"type": "array", "elementType": item, "containsNull": True}, 6)]
    columns += [("added", "long", 9)]
    schema = {"type": "struct", "fields": [mapped_field(*column) for column in columns]}
    configuration = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "10"}
    metadata = {"id": str(uuid.uuid4()), "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["p"]}
    metadata |= {"schemaString": json.dumps(schema), "configuration": configuration}
    add = {"path": "x7/file.parquet", "partitionValues": {"col-8": "a/b"}, "modificationTime": 0, "dataChange": True}
    add["size"] = (folder / add["path"]).stat().st_size
    commit(folder, {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}, {"metaData": metadata}, {"add": add})
    return add
