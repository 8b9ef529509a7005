import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd

from ddmafs_spark.cli import main
from tests.planted import planted


def test_after_kill_9_the_same_command_resumes_on_the_delta_version_that_it_read(spark, tmp_path):
    posts, out = str(tmp_path / "posts"), tmp_path / "out"
    spark.createDataFrame(planted(200, 6)).write.format("delta").save(posts)
    command = ["fit", "--short", posts, "--method", "paper", "--iterations", "1500"]
    main([*command, "--out", str(tmp_path / "unbroken")])

    job = subprocess.Popen(
        [sys.executable, "-m", "ddmafs_spark", *command, "--out", out, "--checkpoint-seconds", "0"],
        env={**os.environ, "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"},
        start_new_session=True,
    )
    while job.poll() is None and not list(out.glob("*/*/*/checkpoint.npz")):
        time.sleep(0.05)
    os.killpg(job.pid, signal.SIGKILL)
    assert job.wait() == -signal.SIGKILL
    assert not (out / "run.json").exists()

    spark.createDataFrame(planted(50, 6, seed=1)).write.format("delta").mode("append").save(posts)
    main([*command, "--out", str(out)])
    record = json.loads((out / "run.json").read_text())
    assert record["resumed_at"] < 1500
    assert record["inputs"]["short"]["delta_version"] == 0
    resumed, unbroken = (
        pd.read_parquet(folder / "assignments").drop(columns="run_id").sort_values("id", ignore_index=True)
        for folder in (out, tmp_path / "unbroken")
    )
    pd.testing.assert_frame_equal(resumed, unbroken, check_exact=True)
    assert not list(out.rglob("checkpoint.npz"))
