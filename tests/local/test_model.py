import json
import pickle
import shutil

import pandas as pd
import pytest

from ddmafs_spark import fit, load_model
from ddmafs_spark.cli import main
from ddmafs_spark.errors import UserError
from tests.model.themes import texts

pytestmark = pytest.mark.core


@pytest.fixture
def model():
    return fit(texts([1, 2, 3], 20, length=10))


def test_a_loaded_model_is_the_same_thing(model, tmp_path):
    model.save(tmp_path)
    for other in (
        load_model(tmp_path),
        pickle.loads(pickle.dumps(load_model(tmp_path))),
        pickle.loads(pickle.dumps(model)),
    ):
        assert type(other) is type(model)
        pd.testing.assert_frame_equal(other.assignments, model.assignments)
        pd.testing.assert_frame_equal(other.clusters, model.clusters)
        assert other._repr_html_().startswith("<iframe")


def test_the_commands_open_what_it_saves(model, tmp_path):
    model.rename(0, "Sport").save(tmp_path)
    main(["edit", f"--model={tmp_path}", f"--out={tmp_path}", "--mute=Sport"])
    main(["report", str(tmp_path)])
    assert load_model(tmp_path).assignments.status.value_counts().to_dict() == {"ok": 40, "muted": 20}


def test_edits_before_a_save_belong_to_the_same_run(model, tmp_path):
    model.save(tmp_path)
    first = model.summary.record["run_id"]
    model.update(texts([4], length=10)).rename(0, "Sport").save(tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["command"], record["model_run_id"]) == ("update", first)
    assert list(load_model(tmp_path).table("changes").change) == ["birth", "rename"]
    assert len(load_model(tmp_path / "history" / first).labels) == 3


def test_a_save_does_not_undo_another(model, tmp_path):
    model.save(tmp_path)
    mine, theirs = load_model(tmp_path).rename(0, "Mine"), load_model(tmp_path).rename(0, "Theirs")
    for _ in range(2):
        theirs.save(tmp_path)
    with pytest.raises(UserError, match="Load the model again"):
        mine.save(tmp_path)
    assert load_model(tmp_path).labels[0] == "Theirs"


def test_a_function_names_the_clusters_and_the_rows_are_exported_under_those_names(model, tmp_path):
    named = model.rename(0, "Mine").name_with(lambda words, examples: words[0].upper())
    assert named.labels == {0: "Mine", **{at: model.clusters.top_words[at][0].upper() for at in (1, 2)}}
    named.export(tmp_path / "rows.csv", rows=True)
    assert list(pd.read_csv(tmp_path / "rows.csv").cluster_label) == list(named.assignments.cluster.map(named.labels))


def test_a_fit_that_has_not_settled_says_so_in_the_log_and_the_record(caplog):
    warnings = fit(texts(range(8), 50), method="paper", iterations=8, burn_in=0).summary.record["warnings"]
    assert any(one.startswith("The fit had not settled") and one in caplog.text for one in warnings)


def test_labelling_needs_no_tables(model, tmp_path):
    model.save(tmp_path)
    for name in "clusters", "assignments":
        shutil.rmtree(tmp_path / name)
    assert load_model(tmp_path).assign(texts([1], 2)) == model.assign(texts([1], 2))


def test_an_interrupted_fit_resumes_from_its_work_dir(tmp_path, monkeypatch):
    def interrupt(self, run):
        # A sweep is shown before it is kept.
        if len(run.trace) == 4:
            raise KeyboardInterrupt

    settings = {"method": "paper", "iterations": 6, "work_dir": tmp_path, "checkpoint_seconds": 0}
    with monkeypatch.context() as patch:
        patch.setattr("ddmafs_spark.pipeline.progress._Sweeps.show", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fit(texts([1, 2]), **settings)
    assert fit(texts([1, 2]), **settings).summary.record["resumed_at"] == 3
    assert not list(tmp_path.iterdir())
