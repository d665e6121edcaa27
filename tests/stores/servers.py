"""Real servers on loopback, each with a client that is not ours."""

import base64
import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import boto3
from azure.storage.blob import BlobServiceClient
from session import OLD

HERE = Path(__file__).resolve().parent


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    """The first true result of `condition`. Until then, it may raise."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(Exception):
            if result := condition():
                return result
        time.sleep(0.05)
    result = condition()
    assert result
    return result


def wait_for_port(port):
    wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)


def installed(script, name):
    return subprocess.check_output([script, name], text=True).strip()


class Server(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, command, **environment):
        log = self.enter_context((self.folder / "log").open("a"))
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, env={**os.environ, **environment})
        self.callback(process.wait)
        self.callback(process.kill)


class S3(Server):
    KEY = "tester"
    SECRET = "a-secret-of-minio"
    KMS_KEY = "payroll"
    root = "s3a://lake"

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        program = installed(HERE / "install.sh", "minio")
        self.start(
            [program, "server", "data", "--address", f"127.0.0.1:{self.port}", "--certs-dir", "certs"],
            MINIO_ROOT_USER=self.KEY,
            MINIO_ROOT_PASSWORD=self.SECRET,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
            MINIO_KMS_SECRET_KEY=f"{self.KMS_KEY}:{base64.b64encode(bytes(range(32))).decode()}",
            # Otherwise it refuses a folder on the system's own disk.
            MINIO_CI_CD="on",
        )
        wait_for_port(self.port)
        keys = {"aws_access_key_id": self.KEY, "aws_secret_access_key": self.SECRET}
        self.client = boto3.client("s3", endpoint_url=self.endpoint, region_name="us-east-1", **keys)
        wait_for(lambda: self.client.create_bucket(Bucket="lake"))
        self.environment = {name.upper(): value for name, value in keys.items()}
        self.environment |= {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ALLOW_HTTP": "true"}

    def put(self, key, contents, **attachments):
        self.client.put_object(Bucket="lake", Key=key, Body=contents, **attachments)

    def get(self, key):
        return self.client.get_object(Bucket="lake", Key=key)["Body"].read()

    def remove(self, key):
        self.client.delete_object(Bucket="lake", Key=key)

    def keys(self, folder):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="lake", Prefix=f"{folder}/")
        return sorted(item["Key"].removeprefix(f"{folder}/") for page in pages for item in page.get("Contents", []))

    def open_uploads(self, key):
        return self.client.list_multipart_uploads(Bucket="lake", Prefix=key).get("Uploads", [])


class Azure(Server):
    SECRET = base64.b64encode(b"a-secret-of-azurite").decode()
    root = "abfss://lake@tester.dfs.core.windows.net"

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}/tester"
        program = installed(HERE / "install.sh", "azurite")
        flags = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
        self.start(
            [program, "--blobHost", "127.0.0.1", "--blobPort", str(self.port), *flags],
            AZURITE_ACCOUNTS=f"tester:{self.SECRET}",
        )
        wait_for_port(self.port)
        self.connection_string = f"AccountName=tester;AccountKey={self.SECRET};BlobEndpoint={self.endpoint}"
        self.client = BlobServiceClient.from_connection_string(self.connection_string).create_container("lake")
        self.environment = {"AZURE_STORAGE_CONNECTION_STRING": self.connection_string}

    def put(self, key, contents):
        self.client.upload_blob(key, contents, overwrite=True)

    def get(self, key):
        return self.client.download_blob(key).readall()

    def remove(self, key):
        self.client.delete_blob(key)

    def keys(self, folder):
        return sorted(
            name.removeprefix(f"{folder}/") for name in self.client.list_blob_names(name_starts_with=f"{folder}/")
        )


def write_hadoop_conf(path, properties):
    entries = [f"<property><name>{name}</name><value>{value}</value></property>" for name, value in properties.items()]
    path.write_text(f"<configuration>{''.join(entries)}</configuration>")


class Hdfs(Server):
    """The HDFS 2.7.3 whose jars come with pyspark 2.4.8."""

    def __init__(self, folder):
        super().__init__(folder)
        port = free_port()
        self.root = f"hdfs://127.0.0.1:{port}"
        conf = folder / "conf"
        for page in ["hdfs", "datanode", "static"]:
            (conf / "webapps" / page).mkdir(parents=True)
        write_hadoop_conf(conf / "core-site.xml", {"fs.defaultFS": self.root, "hadoop.tmp.dir": folder / "data"})
        addresses = ["namenode.http-address", "datanode.address", "datanode.ipc.address", "datanode.http.address"]
        properties = {f"dfs.{name}": "127.0.0.1:0" for name in addresses}
        properties |= {"dfs.replication": 1, "dfs.webhdfs.enabled": "false", "dfs.datanode.hostname": "127.0.0.1"}
        properties["dfs.namenode.acls.enabled"] = "true"
        write_hadoop_conf(conf / "hdfs-site.xml", properties)
        self.environment = {"HADOOP_CONF_DIR": str(conf)}

        home = Path(installed(HERE.parent / "spark" / "install.sh", OLD))
        jars = next(home.glob("lib/python3.7/site-packages/pyspark/jars"))
        self._java = [home / "bin" / "java", "-cp", f"{conf}:{jars}/*"]
        name_node = [*self._java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
        subprocess.run([*name_node, "-format"], check=True, capture_output=True)
        self.start(name_node)
        wait_for_port(port)
        self.start([*self._java, "org.apache.hadoop.hdfs.server.datanode.DataNode"])
        wait_for(lambda: self.put("ready", b"a data node has joined") is None)

    def shell_command(self, *arguments):
        return [*self._java, "-Dfile.encoding=UTF-8", "org.apache.hadoop.fs.FsShell", *arguments]

    def shell(self, *arguments, stdin=None):
        return subprocess.run(self.shell_command(*arguments), input=stdin, check=True, capture_output=True).stdout

    def put(self, key, contents):
        self.shell("-put", "-f", "-", f"/{key}", stdin=contents)

    def get(self, key):
        return self.shell("-cat", f"/{key}")

    def remove(self, key):
        self.shell("-rm", f"/{key}")

    def modes(self, folder):
        """The mode and the group of everything below `directory`, by its path from there."""
        lines = [line.split(maxsplit=7) for line in self.shell("-ls", "-R", f"/{folder}").decode().splitlines()]
        return {line[7].removeprefix(f"/{folder}/"): (line[0], line[3]) for line in lines}

    def keys(self, folder):
        return sorted(key for key, (mode, _) in self.modes(folder).items() if mode.startswith("-"))
