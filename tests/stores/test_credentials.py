"""Where credentials come from, and that none is printed."""

import json
import socket

import ours
import pytest
from files import YEAR_1, assert_is_corrected, legacy_file
from servers import write_hadoop_conf

URL = "s3://lake/credentials"


@pytest.fixture(autouse=True)
def table(s3):
    s3.put("credentials/a", legacy_file(1))


def options(**pairs):
    return [word for key, value in pairs.items() for word in ["--storage-option", f"{key}={value}"]]


def reads(url, *flags):
    return ours.cat(url, *flags)["day"].to_pylist() == [YEAR_1]


def refusal(url, *flags, status=1):
    return ours.command("cat", url, *flags, *options(max_retries=1), status=status).stderr.decode()


def test_options_win_over_the_environment_and_are_not_repeated(s3, use):
    use(s3.environment | {"AWS_SECRET_ACCESS_KEY": "wrong-secret", "AWS_SESSION_TOKEN": "wrong-token"})
    error = refusal(URL)
    assert "denied access" in error and "AWS_PROFILE" in error and "wrong-" not in error

    flags = options(aws_access_key_id=s3.KEY, aws_secret_access_key=s3.SECRET)
    report = ours.command("inspect", URL, *flags).stdout.decode()
    assert "--storage-option aws_secret_access_key=VALUE" in report and s3.SECRET not in report
    ours.command("convert", URL, f"{URL}-fixed", "--to", "corrected", *flags)
    output = s3.get("credentials-fixed/a")
    e_tag = s3.client.head_object(Bucket="lake", Key="credentials/a")["ETag"].strip('"')
    assert f"etag={e_tag}".encode() in output and s3.SECRET.encode() not in output


def test_a_wrong_option_is_refused_without_its_value():
    for pair in ["aws_secret_key=hunter2", "hunter2", "max_concurrent_requests=hunter2"]:
        error = refusal(URL, "--storage-option", pair, status=2)
        assert "--storage-option" in error and "hunter2" not in error


def test_a_table_without_its_name_is_not_repeated():
    for table in ["s3n://key:hunter2@lake/t", "az://lake/t?sv=1&sig=hunter2"]:
        assert b"hunter2" not in ours.command("sql", "SELECT 1", "--table", table, status=2).stderr


def test_profiles_give_keys_and_an_endpoint(s3, use, tmp_path):
    printed = json.dumps({"Version": 1, "AccessKeyId": s3.KEY, "SecretAccessKey": s3.SECRET})
    (tmp_path / "printed").write_text(printed)
    (tmp_path / "credentials").write_text(f"[default]\naws_access_key_id={s3.KEY}\naws_secret_access_key={s3.SECRET}\n")
    (tmp_path / "config").write_text(
        f"[default]\nendpoint_url={s3.endpoint}\n"
        f"[profile helper]\nendpoint_url={s3.endpoint}\ncredential_process=cat {tmp_path}/printed\n"
        f"[profile broken]\nendpoint_url={s3.endpoint}\ncredential_process=false\n"
    )
    use({"AWS_CONFIG_FILE": tmp_path / "config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials"})
    use({"AWS_ALLOW_HTTP": "true"})
    assert reads(URL)
    assert reads(URL, *options(aws_profile="helper"))
    assert 'no AWS profile "typo"' in refusal(URL, *options(aws_profile="typo"))
    use({"AWS_PROFILE": "broken"})
    assert 'profile "broken" gives no credentials' in refusal(URL)


def test_hadoops_configuration_gives_keys(s3, azure, use, tmp_path):
    properties = {
        "fs.s3a.endpoint": s3.endpoint,
        "fs.s3a.access.key": s3.KEY,
        "fs.s3a.secret.key": "that of other buckets",
        "fs.s3a.bucket.lake.secret.key": "${env.LAKE_SECRET}",
        "fs.azure.account.key.tester.dfs.core.windows.net": azure.SECRET,
    }
    write_hadoop_conf(tmp_path / "core-site.xml", properties)
    use({"HADOOP_CONF_DIR": tmp_path, "LAKE_SECRET": s3.SECRET})
    assert reads(URL)
    azure.put("credentials/a", legacy_file(1))
    assert reads(f"{azure.root}/credentials", *options(azure_endpoint=azure.endpoint, allow_http="true"))


def test_each_kind_of_failure_says_what_to_set(s3, azure, use):
    use({"AWS_ENDPOINT_URL": s3.endpoint})
    assert "no credentials were found; set AWS_ACCESS_KEY_ID" in refusal(URL)
    use(s3.environment)
    assert "AWS_ALLOW_HTTP" in refusal(URL, *options(allow_http="false"))
    assert "no such bucket" in refusal("s3://no-such-bucket/t")
    assert "not a plain URL" in refusal(URL, *options(aws_endpoint="no scheme"))
    assert "not a plain URL" in refusal(URL, *options(aws_endpoint="http://127.0.0.1:99999"))
    assert "aws_region: its value has a control character" in refusal(URL, *options(aws_region="a\nb"))
    assert reads(URL, *options(aws_access_key_id=f"{s3.KEY}\r", aws_secret_access_key=f"{s3.SECRET}\n"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        error = refusal(URL, *options(aws_endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}"))
    assert "cannot be reached (Connection refused" in error and "AWS_ENDPOINT_URL" in error

    use({"AZURE_STORAGE_CONNECTION_STRING": azure.connection_string.replace(azure.SECRET, "d3Jvbmcta2V5")})
    error = refusal(f"{azure.root}/credentials")
    assert "denied access" in error and "AZURE_STORAGE_ACCOUNT_KEY" in error and "d3Jvbmcta2V5" not in error


def test_a_gs_url_reads_from_a_server_with_the_same_xml_protocol(s3, tmp_path):
    """No emulator speaks the protocol that the client uses. This shows no more than that URLs and options reach it."""
    s3.client.create_bucket(Bucket="public")
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": ["arn:aws:s3:::public*"]}
    s3.client.put_bucket_policy(Bucket="public", Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}))
    original = legacy_file(1)
    s3.client.put_object(Bucket="public", Key="t/a", Body=original)
    key = {"disable_oauth": True, "client_email": "", "private_key": "", "private_key_id": ""}
    flags = options(google_base_url=s3.endpoint, google_service_account_key=json.dumps(key), skip_signature="true")
    ours.command("convert", "gs://public/t", tmp_path / "out", "--to", "corrected", *flags)
    assert_is_corrected((tmp_path / "out" / "a").read_bytes(), original)


def test_federated_credentials_for_gcs_are_refused_by_name(s3, use, tmp_path):
    (tmp_path / "key").write_text(json.dumps({"type": "external_account", "audience": "hunter2"}))
    use({"GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "key"})
    error = refusal("gs://lake/t", *options(google_base_url=s3.endpoint))
    assert "type external_account" in error and "GOOGLE_BEARER_TOKEN" in error and "hunter2" not in error
