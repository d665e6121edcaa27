"""Runs inside a Spark's own Python, which may be 3.7. Serves one JSON request a line, from stdin to stdout."""

import json
import os
import sys
import time
from typing import Any, Dict

# The JVM inherits stdout and may print on it.
REPLIES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

from pyspark.sql import SparkSession  # noqa: E402


def serve(spark: Any, request: Dict[str, Any]) -> Any:
    for key, value in request["conf"].items():
        spark.conf.set(key, value)
    if "source" in request:
        reader = spark.read.format(request["source_format"]).options(**request["source_options"])
        reader = reader.schema(request["schema"]) if request.get("schema") else reader
        reader.load(request["source"]).createOrReplaceTempView("t")
    frame = spark.sql(request["query"])
    if "target_format" not in request:
        return [list(row) for row in frame.collect()]
    started = time.perf_counter()
    writer = (frame.coalesce(1) if request["single_file"] else frame).write.format(request["target_format"])
    writer = writer.options(**request["target_options"]).partitionBy(*request["partition_by"]).mode("append")
    writer.save(request["target"])
    return time.perf_counter() - started


def main() -> None:
    builder = SparkSession.builder.master(sys.argv[1]).config("spark.ui.enabled", "false")
    if sys.argv[2] == "hive":
        # Hive's own SerDes then read and write its tables, in place of Spark's Parquet code.
        builder = builder.enableHiveSupport().config("spark.sql.hive.convertMetastoreParquet", "false")
    elif sys.argv[2].startswith("thrift://"):
        builder = builder.enableHiveSupport().config("spark.hadoop.hive.metastore.uris", sys.argv[2])
    spark = builder.config("spark.sql.shuffle.partitions", "1").config("spark.driver.memory", "3g").getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for line in sys.stdin:
        try:
            reply = {"result": serve(spark, json.loads(line))}
        except Exception as error:
            reply = {"error": str(error)[:2000]}
        print(json.dumps(reply, default=str), file=REPLIES, flush=True)


if __name__ == "__main__":
    main()
