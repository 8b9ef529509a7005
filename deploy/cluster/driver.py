"""The Spark application of the cluster's tests. It runs the functions below as the tests call them over a socket."""

import io
import itertools
import os
import pkgutil
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from multiprocessing.connection import Listener
from unittest.mock import patch

from pyarrow import fs
from pyspark.sql import SparkSession

import ddmafs_spark
from ddmafs_spark.cli import main
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.io.folder import HadoopFolder, open_folder
from ddmafs_spark.io.output import Output, open_run


def upload(bucket):
    """Make the bucket, once the store answers, and put the inputs in it."""
    store = fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"], allow_bucket_creation=True
    )
    store.create_dir(bucket.removeprefix("s3a://"))
    for name in os.listdir("/srv/inputs"):
        with open(f"/srv/inputs/{name}", "rb") as file:
            open_folder(bucket, spark).write(f"inputs/{name}", file.read())


def command(arguments):
    """Run a `ddmafs` command, and return its exit status and what it said."""
    said, status = io.StringIO(), 0
    try:
        with redirect_stdout(said), redirect_stderr(said):
            main(list(arguments))
    except SystemExit as stop:
        status = stop.code
    finally:
        print(said.getvalue(), file=sys.stderr)
    return status, said.getvalue()


def labels(path, format="parquet", run_id=None):
    """The assignments as any Spark job would read them, with no help from the product."""
    rows = spark.read.format(format).load(f"{path}/assignments")
    rows = rows if run_id is None else rows.where(rows["run_id"] == run_id)
    return sorted(map(tuple, rows.select("source", "id", "cluster", "status").collect()))


def names(path):
    return open_folder(path, spark).names()


def leftovers(path):
    """The files that runs have left in their private folder. The store lists an empty folder for a while."""

    def files(folder):
        for name in folder.names():
            yield from [name] if folder.is_file(name) else files(folder.child(name))

    return list(files(open_folder(f"{path}/_ddmafs", spark)))


def record(path):
    return open_run(path, spark).record


def topic_names(path):
    return dict(ddmafs_spark.load_model(path).labels)


def executors():
    """Each executor's host, and where it finds the package."""

    def look(_):
        time.sleep(1)  # Keeps one executor from taking every task.
        return socket.gethostname(), find_spec("ddmafs_spark").origin

    return dict(spark.sparkContext.parallelize(range(4), 4).map(look).collect())


def pause_at(target, count, with_tasks_running):
    """Let the test strike at the `count`th call of a function, or as soon after it as executors are at work."""
    original, calls = pkgutil.resolve_name(target), itertools.count(1)

    def pause():
        while with_tasks_running and not _has_running_tasks():
            time.sleep(0.005)
        connection.send(("paused", None))
        connection.recv()

    def counted(*arguments, **keywords):
        if next(calls) == count:
            patcher.stop()
            pauses.append(threading.Thread(target=pause))
            pauses[-1].start()
            if not with_tasks_running:
                pauses[-1].join()
        return original(*arguments, **keywords)

    patcher = patch(target, counted)
    patcher.start()


def _has_running_tasks():
    tracker = spark.sparkContext.statusTracker()
    return any(stage and stage.numActiveTasks for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()))


def publish_again(source, out, run_id, killed_at=None):
    """Publish the model and assignments of `source` as an update of `out`, in a process of its own.

    That process is killed before its `killed_at`th change to the store, counting from the end of staging. Returns
    whether it lived.
    """
    run = open_run(source, spark)
    tables = {"assignments": run.table("assignments")}
    files = {f"model/{name}": run.read(f"model/{name}") for name in run.folder.child("model").names()}
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL), "The publishing process failed."
        return status == 0
    try:
        # The parent's connections to the JVM are not the child's to use.
        client = spark.sparkContext._gateway._gateway_client
        inherited, client.deque, client.thread_connection = client.deque, type(client.deque)(), threading.local()  # noqa: F841
        if killed_at is not None:
            _die_at(killed_at)
        with Output(spark, OutputSettings(out=out, run_id=run_id)) as output:
            output.publish(tables, files, {"command": "update", "rows": run.record["rows"]})
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _die_at(step):
    """A folder is renamed file by file, as the connector does it, so that a kill can leave it in two places."""
    steps, move, swap = itertools.count(), HadoopFolder.move, pkgutil.resolve_name("ddmafs_spark.io.output.swap:swap")

    def mortal(change):
        def changed(folder, *arguments):
            if threading.current_thread() is threading.main_thread() and next(steps) == step:
                if change is move:
                    half_move(folder, *arguments)
                os.kill(os.getpid(), signal.SIGKILL)
            change(folder, *arguments)

        return changed

    def half_move(folder, name, target):
        """Copy the first two files, and delete only the first."""
        files = [""] if folder.is_file(name) else [f"/{one}" for one in folder.child(name).names()[:2]]
        for file in files:
            write(folder, target + file, folder.read(name + file))
        if len(files) > 1:
            delete(folder, name + files[0])

    def armed(*arguments):
        HadoopFolder.write, HadoopFolder.move, HadoopFolder.delete = map(mortal, (write, move, delete))
        swap(*arguments)

    write, delete = HadoopFolder.write, HadoopFolder.delete
    patch("ddmafs_spark.io.output.publish.swap", armed).start()


def whole_run(path):
    """The id of the run that the product finds, once its model has opened, and the ids in its assignments."""
    run = open_run(path, spark)
    assert topic_names(path)
    rows = run.table("assignments").to_pylist()
    assert {row["run_id"] for row in rows} == {run.record["run_id"]}
    return run.record["run_id"], sorted((row["source"], row["id"], row["cluster"], row["status"]) for row in rows)


if __name__ == "__main__":
    spark, pauses = SparkSession.builder.getOrCreate(), []
    spark.sparkContext.setLogLevel("WARN")
    listener = Listener("/tmp/socket")
    print("Waiting for calls", flush=True)
    connection = listener.accept()
    while True:
        function, arguments = connection.recv()
        try:
            answer = "returned", globals()[function](*arguments)
        except Exception:
            answer = "raised", traceback.format_exc()[-6000:]
        while pauses:
            pauses.pop().join(60)
        connection.send(answer)
