import json
import subprocess
import sys

import pandas as pd
import pytest
from sklearn import metrics

from ddmafs_spark.cli import main
from tests.planted import planted


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Texts so short that the clusters are not perfect, and a fit to them."""
    folder = tmp_path_factory.mktemp("evaluate")
    posts = planted(400, 3)
    posts.assign(time=[f"2024-03-{1 + row % 28:02}" for row in range(400)]).to_parquet(folder / "short.parquet")
    planted(30, 90, seed=1).to_parquet(folder / "long.parquet")
    inputs = [f"--{name}={folder / name}.parquet" for name in ("short", "long")]
    main(["fit", *inputs, f"--out={folder / 'out'}", "--keep-cols=topic", "--time-col=time"])
    return folder


def evaluate(folder, capsys, *flags):
    capsys.readouterr()
    main(["evaluate", f"--model={folder / 'out'}", f"--short={folder / 'short.parquet'}", *flags])
    return capsys.readouterr().out


def test_scores_counted_on_spark_match_scikit_learn_on_the_assignments(spark, folder, capsys):
    found = json.loads(evaluate(folder, capsys, "--label-col=topic", "--engine=dataframe", "--json"))
    rows = pd.read_parquet(folder / "out" / "assignments").query("source == 'short'")
    labels = rows.topic, rows.cluster.fillna(-1)
    assert 0.3 < found["nmi"] < 1
    assert found["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(*labels, average_method="geometric"))
    assert found["ami"] == pytest.approx(metrics.adjusted_mutual_info_score(*labels))
    assert found["ari"] == pytest.approx(metrics.adjusted_rand_score(*labels))
    assert f"Purity    {found['purity']:.3f}" in evaluate(folder, capsys, "--label-col=topic")


def test_without_labels_it_says_what_the_long_documents_did(folder, capsys):
    said = evaluate(folder, capsys, f"--long={folder / 'long.parquet'}", "--seeds=2")
    assert "Agreement between 2 seeds" in said
    assert "The long documents helped" in said


def test_a_wrong_label_column_is_named_by_its_own_flag(folder, capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate(folder, capsys, "--label-col=class")
    assert "--label-col" in capsys.readouterr().err


def test_the_page_is_rebuilt_without_spark(folder):
    page = folder / "out" / "report.html"
    before = page.read_text("utf-8").partition('<section id="run">')
    page.unlink()
    script = "import sys; sys.modules['pyspark'] = None; from ddmafs_spark.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "report", str(folder / "out")], check=True)
    after = page.read_text("utf-8").partition('<section id="run">')
    assert 'id="time"' in after[0]
    assert after[0].splitlines() == before[0].splitlines()


def test_the_page_is_rebuilt_from_delta_tables(spark, folder, tmp_path):
    main(
        [
            "assign",
            f"--model={folder / 'out'}",
            f"--short={folder / 'short.parquet'}",
            f"--out={tmp_path}",
            "--format=delta",
        ]
    )
    page = tmp_path / "report.html"
    before = page.read_text("utf-8").partition('<section id="run">')[0]
    page.write_text("")
    main(["report", str(tmp_path)])
    assert page.read_text("utf-8").partition('<section id="run">')[0].splitlines() == before.splitlines()


def test_a_folder_that_is_no_run_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(tmp_path)])
    assert "holds no finished run" in capsys.readouterr().err
