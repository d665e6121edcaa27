"""A repaired file and its backup keep what is attached to the original. Each store's own client is the witness."""

import ours
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files import legacy_file
from servers import write_hadoop_conf
from test_races import SIZES, repair

TAGS = {"team": "pay roll", "a+b": "c=d/e"}
KEPT_BY_S3 = ["ServerSideEncryption", "SSEKMSKeyId", "Metadata", "StorageClass", "ContentType", "CacheControl"]
# An answer to GetObjectAcl, which MinIO does not really have.
GRANTS = b"""<AccessControlPolicy><Owner><ID>owner</ID></Owner><AccessControlList>
<Grant><Grantee><ID>owner</ID></Grantee><Permission>FULL_CONTROL</Permission></Grant>
<Grant><Grantee><ID>partner</ID></Grantee><Permission>READ</Permission></Grant>
<Grant><Grantee><URI>http://acs.amazonaws.com/groups/s3/LogDelivery</URI></Grantee><Permission>READ</Permission></Grant>
</AccessControlList></AccessControlPolicy>"""
DENIED = (403, b"<Error><Code>AccessDenied</Code></Error>")


def attached_in_s3(s3, key):
    head = s3.client.head_object(Bucket="lake", Key=key)
    tags = s3.client.get_object_tagging(Bucket="lake", Key=key)["TagSet"]
    return {name: head.get(name) for name in KEPT_BY_S3} | {"tags": {tag["Key"]: tag["Value"] for tag in tags}}


@SIZES
def test_s3_keeps_the_key_the_tags_the_metadata_and_the_class(s3, use, rows):
    use(s3.environment | {"AWS_SERVER_SIDE_ENCRYPTION": "AES256"})
    folder = f"attached-{rows}"
    s3.put(
        f"{folder}/t/a",
        legacy_file(rows),
        ServerSideEncryption="aws:kms",
        SSEKMSKeyId=s3.KMS_KEY,
        Tagging="team=pay%20roll&a%2Bb=c%3Dd%2Fe",
        Metadata={"job": "42"},
        StorageClass="REDUCED_REDUNDANCY",
        ContentType="application/x-parquet",
        CacheControl="no-store",
    )
    before = attached_in_s3(s3, f"{folder}/t/a")
    assert all(before.values()) and before["tags"] == TAGS
    said = ours.command(*repair(f"s3://lake/{folder}")).stderr
    assert b"converted 1 file" in said and b"warning" not in said
    assert attached_in_s3(s3, f"{folder}/t/a") == attached_in_s3(s3, f"{folder}/saved/a") == before


def test_an_encrypted_object_gets_no_backup_in_the_clear(s3, use, tmp_path):
    use(s3.environment)
    original = legacy_file(1)
    s3.put("secret/a", original, ServerSideEncryption="aws:kms", SSEKMSKeyId=s3.KMS_KEY)
    command = ["convert", "s3://lake/secret", "--in-place", "--backup", tmp_path, "--to", "corrected"]
    assert b"would not be under its key" in ours.command(*command, status=1).stderr
    assert s3.get("secret/a") == original and not (tmp_path / "a").exists()


def test_grants_go_with_the_upload_and_what_cannot_be_read_needs_leave(s3, through):
    for name in "ab":
        s3.put(f"granted/t/{name}", legacy_file(1))
    answers = {"acl": (200, GRANTS), "tagging": DENIED}
    with through(lambda _, __, path: answers.get(path.partition("?")[2])) as proxy:
        said = ours.command(*repair("s3://lake/granted"), "--allow-lost-attributes").stderr
    assert said.count(b"warning") == 1 and b"carried over: tags\n" in said
    sent = [
        headers for request, headers in zip(proxy.requests, proxy.headers, strict=True) if request[1].endswith("/a")
    ]
    grants = [headers["x-amz-grant-read"] for headers in sent if headers["x-amz-grant-full-control"] == 'id="owner"']
    assert grants == 2 * ['id="partner", uri="http://acs.amazonaws.com/groups/s3/LogDelivery"']


def test_tags_that_may_not_be_written_fail_the_file_unless_their_loss_is_allowed(s3, through):
    s3.put("untaggable/t/a", legacy_file(1), Tagging="a=b", Metadata={"job": "42"})
    with through(lambda number, _, __: DENIED if "x-amz-tagging" in proxy.headers[number] else None) as proxy:
        assert b"--allow-lost-attributes" in ours.command(*repair("s3://lake/untaggable"), status=1).stderr
        assert s3.get("untaggable/t/a") == legacy_file(1)
        said = ours.command(*repair("s3://lake/untaggable"), "--allow-lost-attributes").stderr
    assert b"carried over: tags\n" in said
    assert attached_in_s3(s3, "untaggable/t/a")["Metadata"] == {"job": "42"}


@pytest.mark.parametrize(("status", "code"), [(400, "RequestTimeout"), (409, "ConditionalRequestConflict")])
@pytest.mark.parametrize("request_end", ["/t/a", "/t/a?tagging"])
def test_a_passing_fault_is_retried_and_costs_no_tag(s3, through, status, code, request_end):
    folder = f"passing-{status}-{len(request_end)}"
    s3.put(f"{folder}/t/a", legacy_file(1), Tagging="a=b")
    answers = [(status, f"<Error><Code>{code}</Code></Error>".encode())]

    def fault(_, method, path):
        is_due = path.endswith(request_end) and method == ("GET" if "?" in path else "PUT")
        return answers.pop() if is_due and answers else None

    with through(fault):
        ours.command(*repair(f"s3://lake/{folder}"))
    assert not answers
    assert attached_in_s3(s3, f"{folder}/t/a")["tags"] == attached_in_s3(s3, f"{folder}/saved/a")["tags"] == {"a": "b"}


def test_a_repair_from_another_account_leaves_the_object_to_its_owner(s3, through):
    s3.put("owned/t/a", legacy_file(1))

    def owner_of(_, __, path):
        owner = b"them" if path.endswith("/t/a?acl") else b"us"
        if path.endswith("?acl"):
            return 200, b"<AccessControlPolicy><Owner><ID>%s</ID></Owner></AccessControlPolicy>" % owner
        return None

    with through(owner_of):
        assert b"carried over: owner" in ours.command(*repair("s3://lake/owned"), status=1).stderr
    assert s3.get("owned/t/a") == legacy_file(1)


def test_the_mirror_of_an_encrypted_object_keeps_the_key_or_is_closed(s3, use, tmp_path):
    use(s3.environment)
    s3.put("keyed/t/a", legacy_file(1), ServerSideEncryption="aws:kms", SSEKMSKeyId=s3.KMS_KEY)
    for output in ("s3://lake/keyed/mirror", tmp_path / "mirror"):
        ours.command("convert", "s3://lake/keyed/t", output, "--to", "corrected")
    assert attached_in_s3(s3, "keyed/mirror/a")["SSEKMSKeyId"].endswith(s3.KMS_KEY)
    assert (tmp_path / "mirror/a").stat().st_mode & 0o777 == 0o600


def test_sql_gives_a_widened_column_the_type_that_it_has_on_the_disk(s3, use):
    use(s3.environment)
    for partition, data_type in enumerate([pa.int32(), pa.int64()]):
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table({"n": pa.array([2_000_000_000], data_type)}), sink)
        s3.put(f"widened/p={partition}/a", sink.getvalue().to_pybytes())
    query = ["sql", "SELECT n + n AS sum FROM t WHERE p = 0", "--table", "t=s3://lake/widened", "--format", "csv"]
    assert ours.command(*query).stdout.split() == [b"sum", b"4000000000"]


@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        ("fs.s3a.encryption.algorithm", "fs.s3a.encryption.key"),
        ("fs.s3a.bucket.lake.server-side-encryption-algorithm", "fs.s3a.server-side-encryption.key"),
    ],
)
def test_a_mirror_is_encrypted_as_hadoops_settings_say(s3, use, tmp_path, algorithm, key):
    use(s3.environment | {"HADOOP_CONF_DIR": tmp_path})
    s3.put("plain/a", legacy_file(1), Tagging="a=b")
    convert = ["convert", "s3://lake/plain/a", f"s3://lake/{algorithm}", "--to", "corrected"]
    write_hadoop_conf(tmp_path / "core-site.xml", {algorithm: "CSE-KMS", key: s3.KMS_KEY})
    assert b"client-side encryption (CSE-KMS)" in ours.command(*convert, status=1).stderr
    write_hadoop_conf(tmp_path / "core-site.xml", {algorithm: "SSE-KMS", key: s3.KMS_KEY})
    ours.command(*convert)
    attached = attached_in_s3(s3, algorithm)
    assert attached["SSEKMSKeyId"].endswith(s3.KMS_KEY) and attached["tags"] == {}


@SIZES
def test_azure_keeps_the_tags_the_metadata_and_the_tier(azure, use, rows):
    use(azure.environment)
    folder = f"attached-{rows}"
    azure.client.upload_blob(f"{folder}/t/a", legacy_file(rows), metadata={"job": "42"}, tags=TAGS)
    azure.client.get_blob_client(f"{folder}/t/a").set_standard_blob_tier("Cool")
    assert b"warning" not in ours.command(*repair(f"{azure.root}/{folder}")).stderr
    for name in ["t/a", "saved/a"]:
        blob = azure.client.get_blob_client(f"{folder}/{name}")
        properties = blob.get_blob_properties()
        assert (properties.metadata, properties.blob_tier, blob.get_blob_tags()) == ({"job": "42"}, "Cool", TAGS)


def test_a_data_lakes_file_is_not_opened_to_its_group(azure, through_to_azure):
    """Azurite has no real directories, so the proxy adds the headers that Get Blob Properties has there."""
    original = legacy_file(1)
    azure.put("closed/t/a", original)

    def with_permissions(_, method, path):
        mode = "rw-------" if path.endswith("/t/a") else "rw-r-----"
        added = {"x-ms-permissions": mode, "x-ms-group": "staff"}
        return (lambda headers, body: (headers | added, body)) if method == "HEAD" else None

    with through_to_azure(with_permissions):
        error = ours.command(*repair(f"{azure.root}/closed"), status=1).stderr
    assert b"more permissive than the original" in error and b"group:staff r" in error
    assert [key for key in azure.keys("closed") if "_parquet_rebase_journal" not in key] == ["t/a"]
    assert azure.get("closed/t/a") == original


def test_hdfs_keeps_the_list_the_replication_the_block_size_and_a_backups_time(hdfs):
    def attached(key):
        listed = hdfs.shell("-getfacl", f"/attached/{key}").splitlines()[1:]
        return listed, *hdfs.shell("-stat", "%r %o %Y", f"/attached/{key}").split()

    hdfs.shell("-D", "dfs.blocksize=2097152", "-put", "-", "/attached/t/listed", stdin=legacy_file(700_000))
    hdfs.put("attached/t/plain", legacy_file(1))
    hdfs.shell("-setrep", "2", "/attached/t/listed")
    hdfs.shell("-chown", "etl:analysts", "/attached/t/listed")
    hdfs.shell("-setfacl", "--set", "user::rw-,user:auditor:r--,group::---,other::---", "/attached/t/listed")
    for folder in ["/attached", "/attached/t"]:
        hdfs.shell("-setfacl", "-m", "default:user:intern:rwx", folder)
    before = {name: attached(f"t/{name}") for name in ["listed", "plain"]}
    assert b"user:auditor:r--" in before["listed"][0] and before["listed"][1:3] == (b"2", b"2097152")

    assert b"warning" not in ours.command(*repair(f"{hdfs.root}/attached")).stderr
    for name, original in before.items():
        assert attached(f"saved/{name}") == original
        assert attached(f"t/{name}")[:3] == original[:3]
