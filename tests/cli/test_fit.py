import json

import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

from ddmafs_spark.cli import main
from tests.planted import planted

ODD = [None, "", "https://example.com/a", "the and of", "unheardof"]
LABELS = ["cluster", "probability", "score", "status"]


def ddmafs(command, **flags):
    main([command, *(f"--{name.replace('_', '-')}={value}" for name, value in flags.items())])


def assignments(out):
    return pd.read_parquet(out / "assignments").sort_values(["source", "id"], ignore_index=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    short = planted(300, 6)
    copies = short[:30].assign(id=[f"copy-{row}" for row in range(30)])
    odd = pd.DataFrame({"id": [f"odd-{row}" for row in range(len(ODD))], "text": ODD, "topic": -1})
    pd.concat([short, copies, odd], ignore_index=True).to_parquet(folder / "short.parquet")
    planted(30, 90, seed=1).to_parquet(folder / "long.parquet")
    return {"short": folder / "short.parquet", "long": folder / "long.parquet"}


@pytest.fixture(scope="module")
def fitted(inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("fit") / "out"
    ddmafs("fit", **inputs, out=out, keep_cols="topic", run_id="first")
    return out


@pytest.mark.core
def test_a_fit_writes_every_table_and_finds_the_topics(fitted):
    rows, record = assignments(fitted), json.loads((fitted / "run.json").read_text())
    assert len(rows) == 365
    assert rows.run_id.eq("first").all()
    odd, known = rows[rows.topic == -1], rows[rows.topic >= 0]
    assert list(odd.status) == ["missing", "empty", "only_links", "only_stop_words", "no_known_words"]
    assert odd.cluster.isna().all()
    assert normalized_mutual_info_score(known.topic, known.cluster) > 0.9

    clusters = pd.read_parquet(fitted / "clusters").set_index("cluster")
    assert clusters.n_short.to_dict() == known.cluster.value_counts().to_dict()
    assert clusters.n_long.sum() == 30
    assert {"word", "gamma_mean", "discriminative", "run_id"} <= set(pd.read_parquet(fitted / "vocabulary"))
    trace = pd.read_parquet(fitted / "trace")
    assert {"log_likelihood", "k_short", "k_long", "n_discriminative", "seconds"} <= set(trace)
    assert list(trace.iteration) == list(range(1, len(trace) + 1))
    assert (record["engine"], record["clusters"]["k_short"], record["rows"]["short"]["ok"]) == ("driver", 4, 330)
    assert not [path.name for path in fitted.iterdir() if path.name[0] in "._"]


@pytest.mark.core
@pytest.mark.parametrize("engine", ["driver", pytest.param("dataframe", marks=pytest.mark.spark)])
def test_assign_gives_the_labels_that_fit_wrote(fitted, inputs, tmp_path, capsys, engine):
    ddmafs("assign", model=fitted, **inputs, out=tmp_path, engine=engine, keep_cols="topic")
    pd.testing.assert_frame_equal(*(assignments(out).drop(columns="run_id") for out in (tmp_path, fitted)))
    assert "Unassigned: 1 " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("method", "engine", "partitions", "ids"),
    [
        pytest.param("paper", "rdd", 2, "own", marks=pytest.mark.core),
        ("paper", "rdd", 7, "missing"),
        ("paper", "dataframe", 1, "repeated"),
        ("adaptive", "rdd", 1, "repeated"),
        pytest.param("adaptive", "dataframe", 7, "missing", marks=pytest.mark.core),
    ],
)
def test_engines_partitions_row_order_and_ids_change_nothing(spark, inputs, tmp_path, method, engine, partitions, ids):
    rows = pd.read_parquet(inputs["short"]).rename_axis("row").reset_index()
    rows.to_parquet(tmp_path / "plain.parquet")
    rows = {"own": rows, "missing": rows.drop(columns="id"), "repeated": rows.assign(id="5.70301E+17")}[ids]
    rows.sample(frac=1, random_state=partitions).to_parquet(tmp_path / "shuffled.parquet")
    shared = {"long": inputs["long"], "method": method, "iterations": 4, "keep_cols": "row"}
    ddmafs("fit", short=tmp_path / "plain.parquet", out=tmp_path / "a", engine="driver", **shared)
    ddmafs(
        "fit", short=tmp_path / "shuffled.parquet", out=tmp_path / "b", engine=engine, partitions=partitions, **shared
    )

    expected, found = (assignments(tmp_path / out).sort_values("row", kind="stable", ignore_index=True) for out in "ab")
    pd.testing.assert_frame_equal(found[LABELS], expected[LABELS], check_exact=True)
    for table, columns in (
        ("trace", ["log_likelihood"]),
        ("vocabulary", ["word", "gamma_mean"]),
        ("clusters", ["label"]),
    ):
        pd.testing.assert_frame_equal(
            *(pd.read_parquet(tmp_path / out / table)[columns] for out in "ab"), check_exact=True
        )


def test_a_retry_of_a_finished_run_changes_nothing(fitted, inputs, capsys):
    before = contents(fitted)
    ddmafs("fit", **inputs, out=fitted, keep_cols="topic", run_id="first")
    assert "Nothing was changed" in capsys.readouterr().out
    assert contents(fitted) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"short": "nowhere/posts.parquet"}, "No file or folder matches"),
        ({"text_col": "body"}, "body"),
        pytest.param({"where": "topic > 99"}, "has no rows", marks=pytest.mark.spark),
        ({"min_documents": 999}, "lower --min-documents"),
        ({"iterations": 0}, "--iterations must be at least 1"),
        ({"iterations": "many"}, "--iterations"),
        ({"language": "klingon"}, "klingon"),
        ({"colour": "red"}, "--colour"),
        ({"run_id": "first", "seed": 5}, "other settings"),
    ],
)
def test_a_mistake_gives_status_2_one_message_and_an_untouched_output(fitted, inputs, capsys, flags, message):
    before = contents(fitted)
    with pytest.raises(SystemExit) as stopped:
        ddmafs("fit", **{**inputs, "out": fitted, **flags})
    printed = capsys.readouterr()
    assert stopped.value.code == 2
    assert printed.err.splitlines()[-1].startswith("ddmafs: ")
    assert message in printed.err.splitlines()[-1]
    assert "Traceback" not in printed.err
    assert (printed.out, contents(fitted)) == ("", before)


def test_a_mistake_found_on_an_executor_is_as_plain(spark, tmp_path, capsys):
    pd.DataFrame({"id": ["big"], "text": ["word " * 2_100_000]}).to_parquet(tmp_path / "big.parquet")
    with pytest.raises(SystemExit, match="2"):
        ddmafs("fit", short=tmp_path / "big.parquet", out=tmp_path / "out", engine="rdd")
    assert capsys.readouterr().err.splitlines()[-1].startswith("ddmafs: The row with id 'big'")
    assert not (tmp_path / "out").exists()
