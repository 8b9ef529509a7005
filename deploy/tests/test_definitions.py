"""The DAG and the bundle, as far as they can be checked with no scheduler and no workspace.

These need the packages of .ci/tools.txt: `.ci/run static` installs them and runs this file.
"""

import runpy
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from ddmafs_spark.cli import _parser
from ddmafs_spark.cli.flags import job_of

DEPLOY = Path(__file__).parents[1]
BUNDLE = yaml.safe_load((DEPLOY / "databricks" / "databricks.yml").read_text())


def march(day, hour=0):
    return datetime(2025, 3, day, hour, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("logical_date", "run_after"),
    [(march(1), march(2)), (march(2, 15), march(2, 15)), (None, march(2, 15)), (march(1), march(9, 15))],
    ids=["at night", "by hand", "by hand with no date", "by hand for an earlier day"],
)
def test_the_dag_builds_a_command_for_a_whole_day(tmp_path, monkeypatch, logical_date, run_after):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("AIRFLOW_CONN_SPARK_DEFAULT", '{"conn_type": "spark", "host": "local"}')
    (task,) = runpy.run_path(str(DEPLOY / "airflow" / "ddmafs_daily.py"))["dag"].tasks
    task.render_template_fields({"dag_run": SimpleNamespace(logical_date=logical_date, run_after=run_after)})
    command = task._get_hook()._build_spark_submit_command(task.application)

    assert command[:3] == ["spark-submit", "--master", "local"]
    assert command[command.index("--archives") + 1].endswith("#libraries")
    assert {"spark.executorEnv.PYTHONPATH=libraries", "spark.yarn.appMasterEnv.PYTHONPATH=libraries"} <= set(command)
    script = Path(task.application)
    assert (DEPLOY.parent / "jobs" / script.name).is_file()
    job = job_of(_parser().parse_args([script.stem, *command[command.index(task.application) + 1 :]]))
    assert job.values["run_id"] == "2025-03-01"
    assert job.sources[0].where == "to_date(time) = '2025-03-01'"


def as_dict(resource):
    from databricks.bundles.jobs import Job

    # The model refuses a field that the Jobs API does not have.
    return Job.from_dict(resource).as_dict()


@pytest.mark.parametrize("name", BUNDLE["resources"]["jobs"])
def test_each_job_of_the_bundle_is_valid_and_calls_the_command(name):
    resource = BUNDLE["resources"]["jobs"][name]
    (task,) = resource["tasks"]
    resolved = {**resource, "tasks": [{**task, "new_cluster": BUNDLE["variables"]["cluster"]["default"]}]}
    assert as_dict(resolved) == resolved

    wheel = task["python_wheel_task"]
    assert wheel["entry_point"] in metadata.distribution(wheel["package_name"]).entry_points.names
    assert "{{job." in job_of(_parser().parse_args(wheel["parameters"])).values["run_id"]
