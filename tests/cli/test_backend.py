"""A command starts Spark only when it needs it, and says why."""

import json
import subprocess
import sys

import pytest

from ddmafs_spark.cli import main
from tests.planted import planted

WITHOUT_PYSPARK = """
import sys
sys.modules["pyspark"] = sys.modules["py4j"] = None
import ddmafs_spark
from ddmafs_spark.cli import main

for command in (
    "fit --short posts.csv --out out",
    "update --model out --short posts.csv --out out",
    "edit --model out --rename 0=Sport --out out",
    "assign --model out --short posts.csv --out labelled",
    "evaluate --model out --short posts.csv --label-col topic",
    "report out",
):
    main(command.split())
ddmafs_spark.fit("posts.csv", model="out").save("out")
main("fit --short posts.csv --out other --engine rdd".split())
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    planted(100, 8).to_csv(tmp_path / "posts.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.core
def test_every_command_runs_with_no_pyspark_and_no_java(here):
    done = subprocess.run([sys.executable, "-c", WITHOUT_PYSPARK], capture_output=True, text=True)
    assert done.stderr.count("with no Spark") == 6, done.stderr
    assert done.returncode == 2
    assert "because --engine rdd asks for it. But pyspark is not installed" in done.stderr.splitlines()[-1]
    assert ddmafs_record(here)["versions"]["spark"] is None


def ddmafs_record(here):
    return json.loads((here / "out" / "run.json").read_text())


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--engine=dataframe", "--engine dataframe"),
        ("--where=topic > 0", "--where"),
        ("--format=delta", "--format delta"),
        ("--out-tables=main.topics", "--out-tables"),
        ("--long=main.news.articles", "main.news.articles"),
        ("--out=viewfs://models/out", "viewfs://models/out"),
        ("--model=viewfs://models/old", "viewfs://models/old"),
        ("--work-dir=viewfs://models/work", "viewfs://models/work"),
    ],
)
def test_without_java_it_says_what_needs_it(here, capsys, flag, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "--short=posts.csv", "--out=out", flag])
    message = capsys.readouterr().err.splitlines()[-1]
    assert cause in message
    assert "Install Java 17" in message
    assert not (here / "out").exists()


def test_too_much_text_needs_spark_unless_the_driver_is_asked_for(here, capsys, monkeypatch):
    monkeypatch.setattr("ddmafs_spark.cli.backend.machine_bytes", lambda: 1000)
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "--short=posts.csv", "--out=out"])
    assert "this machine's memory" in capsys.readouterr().err.splitlines()[-1]
    main(["fit", "--short=posts.csv", "--out=out", "--engine=driver"])
    assert ddmafs_record(here)["rows"] == {"short": {"ok": 100}}


def test_an_active_session_is_used(spark, here, capsys):
    main(["fit", "--short=posts.csv", "--out=out"])
    assert "Using Spark, because a session is active" in capsys.readouterr().err
    assert ddmafs_record(here)["versions"]["spark"] == spark.version


def test_the_choice_of_a_backend_loads_no_pipeline():
    code = "import sys, ddmafs_spark.cli.backend, ddmafs_spark.spark.session; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"numba", "scipy", "ddmafs_spark.pipeline"}.intersection(loaded)
