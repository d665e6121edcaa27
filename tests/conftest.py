import os

import pytest
from proxy import Proxy
from servers import S3, Azure, Hdfs


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No client finds the credentials of whoever runs the tests, or asks a metadata address for some."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "HADOOP_")):
                patch.delenv(name)
        missing = str(tmp_path_factory.mktemp("aws") / "missing")
        patch.setenv("AWS_CONFIG_FILE", missing)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", missing)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


def running(kind):
    @pytest.fixture(scope="session", name=kind.__name__.lower())
    def fixture(own_environment, tmp_path_factory):
        server = kind(tmp_path_factory.mktemp(kind.__name__))
        with server:
            yield server

    return fixture


s3_fixture, azure_fixture, hdfs_fixture = running(S3), running(Azure), running(Hdfs)


@pytest.fixture
def use(monkeypatch):
    """Sets environment variables for one test."""

    def set_all(environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture(params=["s3", "azure", "hdfs"])
def store(request, use):
    server = request.getfixturevalue(request.param)
    use(server.environment)
    return server


@pytest.fixture
def through(s3, use):
    """Makes the command reach S3 through a proxy with the given fault."""

    def start(*fault):
        proxy = Proxy(s3.port, *fault)
        use(s3.environment | {"AWS_ENDPOINT_URL": proxy.endpoint})
        return proxy

    return start


@pytest.fixture
def through_to_azure(azure, use):
    """As `through`, for Azure."""

    def start(*fault):
        proxy = Proxy(azure.port, *fault)
        redirected = azure.connection_string.replace(azure.endpoint, f"{proxy.endpoint}/tester")
        use({"AZURE_STORAGE_CONNECTION_STRING": redirected})
        return proxy

    return start
