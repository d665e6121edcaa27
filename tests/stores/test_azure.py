"""What the kinds of Azure's storage do otherwise than Azurite. A proxy plays their part."""

import re

import ours
from files import legacy_file


def test_nothing_is_deleted_in_a_batch_which_onelake_refuses(azure, through_to_azure):
    azure.put("onelake/in/a", legacy_file(1))
    with through_to_azure(lambda _, __, path: (400, b"") if "comp=batch" in path else None):
        ours.command("convert", f"{azure.root}/onelake/in", f"{azure.root}/onelake/out", "--to", "corrected")
    assert azure.keys("onelake/out") == ["_SUCCESS", "a"]


def test_an_empty_base_folder_of_a_data_lake_supersedes_hives_deltas(azure, through_to_azure):
    azure.put("truncated/delta_0000001_0000001/a", legacy_file(1))
    azure.put("truncated/delta_0000003_0000003/a", legacy_file(2))
    azure.put("truncated/base_0000002", b"")

    def as_folder(headers, body):
        """List Blobs marks a directory so."""
        return headers, re.sub(
            rb"(base_0000002</Name>.*?<Properties>)", rb"\1<ResourceType>directory</ResourceType>", body
        )

    with through_to_azure(lambda _, __, path: as_folder if "comp=list" in path else None):
        assert ours.cat(f"{azure.root}/truncated").num_rows == 2
