"""A real Spark of a given release and zone, in a process of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
OLD = "2.4.8"
NEWEST = "4.3.0"
AVRO = "org.apache.spark.sql.avro.AvroFileFormat"
TIMESTAMP_TYPES = {"int96": "INT96", "micros": "TIMESTAMP_MICROS", "millis": "TIMESTAMP_MILLIS"}


class SparkError(Exception):
    pass


class Spark:
    def __init__(self, version: str, zone: str, cores: int = 1, with_hive: bool = False, metastore: str = "") -> None:
        self.version, self.zone = version, zone
        home = subprocess.check_output([HERE / "install.sh", version], text=True).strip()
        python = f"{home}/bin/python"
        # Legacy behaviour follows the JVM's default zone, not only the session's.
        environment = {**os.environ, "TZ": zone, "PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1"}
        if version.startswith("2."):
            environment["JAVA_HOME"] = home
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, HERE / "worker.py", f"local[{cores}]", metastore or ("hive" if with_hive else "plain")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=environment,
                cwd=self._folder.name,
            )

    def __enter__(self) -> "Spark":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.communicate()
        self._folder.cleanup()

    def _call(self, **request: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or json.dumps({"error": self._log.read_text()}))
        if "error" in reply:
            raise SparkError(f"Spark {self.version}: {reply['error']}")
        return reply["result"]

    def _modes(self, access: str, mode: str) -> dict[str, str]:
        keys = ["parquet.datetime", "parquet.int96", "avro.datetime"]
        return {f"spark.sql.{key}RebaseModeIn{access}": mode.upper() for key in keys if mode}

    @staticmethod
    def _source(path: Path | str, options: dict[str, str] | None = None) -> dict[str, Any]:
        source_format = AVRO if str(path).endswith(".avro") else "parquet"
        return {"source": path, "source_format": source_format, "source_options": options or {}}

    def sql(self, statement: str) -> Any:
        """The rows of a statement that needs no table `t`."""
        return self._call(query=statement, conf={})

    def read(
        self,
        path: Path | str,
        query: str,
        mode: str = "exception",
        vectorized: bool = True,
        options: dict[str, str] | None = None,
        schema: str | None = None,
    ) -> Any:
        """The rows of a query on the table `t`."""
        conf = {**self._modes("Read", mode), "spark.sql.parquet.enableVectorizedReader": str(vectorized).lower()}
        return self._call(query=query, conf=conf, schema=schema, **self._source(path, options))

    def write(
        self,
        query: str,
        target: Path | str | None,
        mode: str = "",
        storage: str = "int96",
        source: Path | None = None,
        options: dict[str, str] | None = None,
        partition_by: tuple[str, ...] = (),
        single_file: bool = True,
    ) -> float:
        """Appends a query's rows to the directory `target`, or drops them, and returns the seconds taken."""
        conf = {**self._modes("Write", mode), **self._modes("Read", "legacy")}
        conf["spark.sql.parquet.outputTimestampType"] = TIMESTAMP_TYPES.get(storage, "INT96")
        seconds = self._call(
            query=query,
            conf=conf,
            target=target,
            target_format="noop" if target is None else AVRO if storage == "avro" else "parquet",
            target_options=options or {},
            partition_by=partition_by,
            single_file=single_file,
            **(self._source(source) if source else {}),
        )
        return float(seconds)
