"""Runs that meet in one OUTPUT."""

import shutil
import subprocess
import sys
import time

import pytest

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import ArrowFolder
from ddmafs_spark.io.output import Output, lease, open_run

# Adds its name to the model, as an update adds its batch, and tries again when it is refused.
UPDATE = """
import sys
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Output, lease, open_run

lease.HEARTBEAT_SECONDS, (out, name) = 0.05, sys.argv[1:]
print(flush=True), input()
for batch in range(5):
    for attempt in range(1000):
        try:
            with Output(None, OutputSettings(out=out)) as output:
                model = open_run(out, None).read("model/words")
                output.publish({}, {"model/words": model + f" {name}{batch}".encode()}, {"command": "update"})
            break
        except UserError as error:
            assert "Another run" in str(error), error
"""
HOLD = """
import sys
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.io.output import Output

with Output(None, OutputSettings(out=sys.argv[1])):
    print(flush=True), input()
"""


@pytest.fixture(autouse=True)
def quick_heartbeat(monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)


def start(program, *arguments):
    return subprocess.Popen([sys.executable, "-c", program, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def output(out, **more):
    return Output(None, OutputSettings(out=str(out)), **more)


def test_updates_at_once_lose_no_batch(tmp_path, publish):
    publish(tmp_path, "fit")
    runs = [start(UPDATE, tmp_path, name) for name in "abc"]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.write(b"\n")
        run.stdin.close()
    assert [run.wait() for run in runs] == [0, 0, 0]
    batches = open_run(str(tmp_path), None).read("model/words").decode().split()
    assert sorted(batches) == [f"{name}{batch}" for name in "abc" for batch in range(5)] + ["fit"]


def test_a_run_that_ends_leaves_the_lease_of_one_that_is_asking(tmp_path, publish):
    publish(tmp_path, "fit")
    asking = tmp_path / "_ddmafs" / "leases" / "other.json"
    with output(tmp_path):
        asking.write_text("{}")
    assert list(asking.parent.iterdir()) == [asking]


def test_a_run_begins_although_one_that_ends_removes_the_folder(tmp_path, publish, monkeypatch):
    write = ArrowFolder.write

    def meets_no_folder(*_):
        monkeypatch.setattr(ArrowFolder, "write", write)
        raise FileNotFoundError

    monkeypatch.setattr(ArrowFolder, "write", meets_no_folder)
    publish(tmp_path, "fit")
    assert open_run(str(tmp_path), None).read("model/words") == b"fit"


def test_a_second_run_is_refused_and_leaves_the_first_alone(tmp_path, publish):
    with Output(None, OutputSettings(out=str(tmp_path / "out"), run_id="first")) as first:
        first.work_folder().write("staged", b"rows")
        with pytest.raises(UserError, match=r"Another run \(first, process \d+ on .*\) is writing"):
            publish(tmp_path / "out", "second")
        assert first.work_folder().read("staged") == b"rows"
        first.publish({}, {"model/words": b"first"}, {})
    assert open_run(str(tmp_path / "out"), None).read("model/words") == b"first"


@pytest.mark.parametrize("machine", ["the same", "another"])
def test_a_killed_run_blocks_no_retry(tmp_path, publish, monkeypatch, machine):
    with start(HOLD, tmp_path) as run:
        run.stdout.readline()
        run.kill()
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.5 if machine == "another" else 60)
    if machine == "another":
        monkeypatch.setattr(lease, "_pid_space", lambda: "another")
    began = time.monotonic()
    publish(tmp_path, "retry")
    assert (time.monotonic() - began >= lease.EXPIRY_SECONDS) == (machine == "another")
    assert not (tmp_path / "_ddmafs").exists()


def test_a_run_that_was_taken_for_dead_does_not_publish(tmp_path, publish, snapshot, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 3)
    with output(tmp_path) as frozen:
        shutil.rmtree(tmp_path / "_ddmafs" / "leases")
        publish(tmp_path, "other")
        before = snapshot(tmp_path)
        with pytest.raises(UserError, match="since this one began"):
            frozen.publish({}, {"model/words": b"late"}, {})
    assert snapshot(tmp_path) == before


def test_a_model_in_memory_is_not_saved_over_a_later_one(tmp_path, publish):
    def save(out, origin):
        with output(out, origin=origin) as saving:
            saving.publish({}, {"model/words": b"saved"}, {})
        return saving.origin

    out = tmp_path / "out"
    publish(out, "one")
    (tmp_path / "link").symlink_to(out)
    stale = open_run(f"file:{tmp_path}/link", None).origin
    save(out, save(out, stale))
    with pytest.raises(UserError, match="grew out of run one"):
        save(out, stale)
    publish(tmp_path / "elsewhere", "two")
    save(tmp_path / "elsewhere", stale)
