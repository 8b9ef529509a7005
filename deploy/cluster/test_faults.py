"""Hosts that fail in the middle of a run. The labels are still a local run's, with no row lost or doubled."""

import threading

import pytest
from lifecycle import fit, update
from standalone import BUCKET, TIMEOUT_SECONDS, WORKERS

INPUTS, RDD = f"{BUCKET}/inputs", ("--engine", "rdd")
IN_THE_SEARCH = "pyspark.SparkContext.broadcast", 2, True
IN_A_WRITE = "ddmafs_spark.io.output.publish.write_parquet", 1, True


def fit_through(cluster, local, name, point, fault):
    """Fit while `fault` strikes, and return what Spark logged meanwhile."""
    driver, out = cluster.driver, f"{BUCKET}/faults/{name}"
    driver.service.wait_until(lambda: sorted(driver.call("executors")) == list(WORKERS), "both executors")
    before = len(driver.service.said())
    driver.call("pause_at", *point)
    driver.run(*fit(INPUTS, out, *RDD), fault=fault)
    assert driver.call("labels", out) == local.labels["fit"]
    return driver.service.said()[before:]


@pytest.mark.parametrize(("name", "point"), [("search", IN_THE_SEARCH), ("write", IN_A_WRITE)])
def test_a_worker_is_killed(cluster, local, name, point):
    said = fit_through(cluster, local, name, point, cluster.workers["worker1"].kill)
    cluster.start_worker("worker1")
    assert "Lost executor" in said


def test_a_worker_is_cut_off_for_longer_than_spark_waits(cluster, local):
    mend = threading.Timer(TIMEOUT_SECONDS + 10, cluster.network.plug_in, ["worker2"])

    def cut():
        cluster.network.cut_off("worker2")
        mend.start()

    said = fit_through(cluster, local, "cut", IN_THE_SEARCH, cut)
    mend.join()
    assert "heartbeat timed out" in said


def test_the_store_is_restarted_in_a_write(cluster, local):
    def restart():
        cluster.store.kill()
        cluster.start_store()

    fit_through(cluster, local, "store", IN_A_WRITE, restart)


def test_the_driver_is_killed_while_publishing_and_run_again(cluster, local):
    """With its JVM, when Delta has committed the rows, and the old model has moved away with no new one in place."""
    driver, out, flags = cluster.driver, f"{BUCKET}/faults/driver", ("--format", "delta")
    driver.run(*fit(INPUTS, out, *flags))
    driver.call("pause_at", "ddmafs_spark.io.folder.HadoopFolder.move", 3, False)
    with pytest.raises((EOFError, ConnectionError)):
        driver.run(*update(INPUTS, out, out, *flags), fault=driver.service.kill)
    driver = cluster.driver
    assert "run.json" not in driver.call("names", out)
    assert driver.call("record", out)["run_id"] == "fit"
    driver.run(*update(INPUTS, out, out, *flags))
    assert driver.call("labels", out, "delta") == sorted(local.labels["fit"] + local.labels["update"])
    assert driver.call("topic_names", out) == local.topic_names


def test_publishing_is_killed_at_each_step_and_run_again(cluster, local):
    driver, source, out = cluster.driver, f"{BUCKET}/faults/source", f"{BUCKET}/faults/steps"
    driver.run(*fit(INPUTS, source))
    driver.call("publish_again", source, out, "0")
    step, found = 0, []
    while not driver.call("publish_again", source, out, str(step + 1), step):
        run_id, labels = driver.call("whole_run", out)
        assert labels == local.labels["fit"]
        found.append(int(run_id) - step)
        step += 1
        driver.call("publish_again", source, out, str(step))
        assert driver.call("whole_run", out) == (str(step), local.labels["fit"])
    print(f"Killed at {step} steps. The old run was found after {found.count(0)}, and the new after {found.count(1)}.")
    assert found == sorted(found)
    assert set(found) == {0, 1}
    assert driver.call("labels", f"{out}/history/*") == sorted(local.labels["fit"] * (step + 1))
    assert set(driver.call("names", out)) - {"_ddmafs"} == {"assignments", "history", "model", "run.json"}
    assert driver.call("leftovers", out) == []
