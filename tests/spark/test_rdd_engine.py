import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ddmafs_spark.mixture.threads import ThreadEngine
from tests.caches import cached_rdds
from tests.spark import cluster_job
from tests.spark.cluster_job import BLOCKS, engine_on, likelihoods


def test_many_iterations_leak_no_broadcast_file_or_lineage(spark, monkeypatch):
    context, seen, broadcasts = spark.sparkContext, {}, []
    cached, files = cached_rdds(spark), set(os.listdir(context._temp_dir))
    engine, broadcast = engine_on(spark, 1), context.broadcast
    monkeypatch.setattr(context, "broadcast", lambda value: broadcasts.append(broadcast(value)) or broadcasts[-1])

    def look(run):
        if len(run.trace) in (10, 120):
            new_files = set(os.listdir(context._temp_dir)) - files
            seen[len(run.trace)] = len(new_files), engine.files.toDebugString().count(b"\n")

    assert likelihoods(engine, 120, look) == likelihoods(ThreadEngine(BLOCKS), 120)
    assert seen[120] == seen[10]
    assert len(broadcasts) > 120
    assert not any(one._jbroadcast.isValid() for one in broadcasts)
    ((_, path),) = engine.files.collect()
    assert cached_rdds(spark) - cached == {engine.files.id()}
    engine.close()
    assert not os.path.exists(os.path.dirname(path))
    assert cached_rdds(spark) <= cached


@pytest.mark.core
def test_a_task_on_a_host_without_its_file_is_run_again_from_the_data(spark):
    engine = engine_on(spark, 3)
    _, path = engine.files.collect()[1]
    os.remove(path)
    assert likelihoods(engine, 2) == likelihoods(ThreadEngine(BLOCKS), 2)
    assert len(os.listdir(os.path.dirname(path))) == 2
    engine.close()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the executor through /proc")
def test_losing_a_real_executor_changes_nothing(tmp_path):
    subprocess.run([sys.executable, cluster_job.__file__, tmp_path / "result.json"], check=True, timeout=300)
    result = json.loads(Path(tmp_path / "result.json").read_text())
    assert result["executors"] == 2
    assert result["found"] == result["expected"]
