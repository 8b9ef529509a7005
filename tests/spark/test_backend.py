import pytest

from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.spark.backend import can_spool, in_process_bytes

MB, GB = 10**6, 10**9


@pytest.mark.parametrize(
    ("master", "memory", "keeps_columns", "expected"),
    [
        ("local", 16 * GB, False, 100 * MB),
        ("local[*, 4]", 16 * GB, False, 100 * MB),
        ("local[2]", 4 * GB, False, 50 * MB),
        ("local[2]", GB, False, 20 * MB),
        ("local[2]", 16 * GB, True, 20 * MB),
        ("local-cluster[2,1,1024]", 16 * GB, False, 20 * MB),
        ("yarn", 16 * GB, False, 20 * MB),
        (None, 16 * GB, False, 20 * MB),
    ],
)
def test_only_a_roomy_local_master_keeps_more_text_in_process(master, memory, keeps_columns, expected):
    assert in_process_bytes(master, memory, keeps_columns) == expected


@pytest.mark.parametrize(
    ("path", "master", "expected"),
    [
        ("file:/work", "local[*]", True),
        ("file:/work", "local-cluster[2,1,1024]", False),
        ("file:/work", "yarn", False),
        ("file:/work", None, False),
        ("/Volumes/main/default/work", "local[*, 4]", False),
        ("dbfs:/work", "local[*, 4]", False),
        (None, "local[*]", False),
    ],
)
def test_workers_spool_only_on_the_disk_of_a_local_master(path, master, expected):
    assert can_spool(path and open_folder(path, None), master) == expected
