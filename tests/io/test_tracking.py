import sys
from pathlib import Path

import pytest

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Output, open_run

RECORD = {
    "command": "fit",
    "settings": {"seed": 3, "n_clusters": None},
    "rows": {"short": {"ok": 9, "no words (left)": 1}},
    "clusters": {"k": 4},
}


@pytest.fixture
def no_server(tmp_path, monkeypatch):
    """As in the docs' example: MLflow keeps its runs in the working folder."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)


def publish(out):
    with Output(None, OutputSettings(out=str(out), run_id="one", mlflow_experiment="topics")) as output:
        output.publish({}, {"model/model.json": b"{}"}, RECORD)


def test_settings_metrics_and_the_model_are_logged_once(no_server, tmp_path, capsys):
    from mlflow import MlflowClient

    publish(tmp_path / "out")
    publish(tmp_path / "out")
    assert capsys.readouterr().out == ""
    client = MlflowClient()
    (run,) = client.search_runs([client.get_experiment_by_name("topics").experiment_id])
    assert (run.info.run_name, run.info.status) == ("one", "FINISHED")
    assert run.data.params == {"seed": "3", "n_clusters": "None"}
    assert run.data.metrics == {"clusters.k": 4, "rows.short.ok": 9, "rows.short.no_words__left_": 1}
    logged = Path(client.download_artifacts(run.info.run_id, "", str(tmp_path)))
    assert open_run(str(logged), None).read("model/model.json") == b"{}"


def test_a_store_that_cannot_be_used_is_refused_before_the_work(no_server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nosuch:store")
    with pytest.raises(UserError, match="MLflow cannot log to the experiment topics"):
        Output(None, OutputSettings(out="out", mlflow_experiment="topics"))
    assert not (tmp_path / "out").exists()


def test_a_store_that_breaks_during_the_work_costs_a_warning_and_not_the_run(no_server, tmp_path, caplog, monkeypatch):
    with Output(None, OutputSettings(out="out", mlflow_experiment="topics")) as output:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "nosuch:store")
        output.publish({}, {}, RECORD)
    assert "MLflow did not log it" in caplog.text
    assert (tmp_path / "out" / "run.json").exists()


def test_without_mlflow_the_run_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(UserError, match="pip install"):
        publish(tmp_path / "out")
    assert not (tmp_path / "out").exists()
