"""Delta and catalog tables. Each write takes seconds, so a test follows one OUTPUT through several runs."""

from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pytest

from ddmafs_spark.cli import main
from ddmafs_spark.config.output import OutputSettings, folder_name
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Output, open_run
from ddmafs_spark.io.output.all_runs import AllRuns
from ddmafs_spark.io.output.erase import erase_history
from ddmafs_spark.io.output.tables import Catalog

pytestmark = pytest.mark.core

ODD_ID = "manual__2025-03-01T00:00:00+00:00 ' \\ ${x}"
# What a later release writes beside the columns and tables of an earlier one.
ADDED = {"topic_path": pa.array([[3, 7]], pa.list_(pa.int32())), "weak_fit": [True]}
TOPICS = pa.table({"topic": [3], "parent": pa.array([None], pa.int32()), "top_words": [["a", "b"]]})


@contextmanager
def killed_at_commit():
    """Stop a run when its tables are written and run.json is not, and let nothing tidy up."""

    def kill(*_):
        patch.setattr(Output, "_recover", lambda self: None)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("ddmafs_spark.io.output.publish.swap", kill)
        yield


def run_ids(frame):
    return sorted(row.run_id for row in frame.collect())


def rows(**columns):
    return {"assignments": pa.table(columns)}


def check_added(run):
    assert run.table("assignments").select(list(ADDED)).to_pylist() == [{"topic_path": [3, 7], "weak_fit": True}]
    assert run.table("topics").select(TOPICS.column_names).to_pylist() == TOPICS.to_pylist()


def test_delta_folders_keep_each_whole_run_once(spark, tmp_path, publish):
    out, delta = tmp_path / "it's 5%20 [a]*", {"spark": spark, "format": "delta"}
    publish(out, "parquet", tables=["clusters"])
    first = publish(out, ODD_ID, tables=rows(id=["a"]), n_rows=1, **delta)
    with killed_at_commit():
        publish(out, "killed", tables=rows(id=["b"]), **delta)
    assert open_run(str(out), spark).table("assignments").to_pylist() == [{"id": "a", "run_id": ODD_ID}]

    publish(out, "next", tables={**rows(id=["c"], **ADDED), "topics": TOPICS}, n_rows=1, **delta)
    check_added(open_run(str(out), spark))
    assert publish(out, ODD_ID, tables=rows(id=["again"]), **delta) == first
    for table in ("assignments", "runs"):
        assert run_ids(spark.read.format("delta").load(str(out / table))) == [ODD_ID, "next"]
    assert not (out / "clusters").exists()
    earlier = out / "history" / folder_name(ODD_ID)
    assert run_ids(open_run(str(earlier), spark).frame("assignments")) == [ODD_ID]
    with pytest.raises(UserError, match="holds Delta tables"):
        publish(out, "parquet again")


def test_erasing_the_history_leaves_no_earlier_row_in_any_file_of_delta(spark, out, publish, snapshot):
    for run_id, text in ("one", "a secret"), ("two", "public"):
        publish(out, run_id, spark, tables=rows(id=[run_id], source=["short"], text=[text]), format="delta")
    assert run_ids(AllRuns(open_run(str(out), spark)).table("assignments")) == ["one", "two"]
    assert erase_history(str(out), spark) == 1
    assert not [name for name, data in snapshot(out).items() if data and b"a secret" in data]
    assert run_ids(AllRuns(open_run(str(out), spark)).table("assignments")) == ["two"]


def test_erasing_the_history_reaches_parquet_tables_in_a_catalog(spark, out, publish, monkeypatch, capsys):
    publish(out, "one", spark, tables=["assignments"], out_tables="left_behind")
    publish(out, "two", spark, tables=["assignments", "changes"], out_tables="copied")
    with pytest.raises(UserError, match="only Spark can change"):
        erase_history(str(out), None)
    # With no session in sight, the command must ask for one by itself.
    monkeypatch.setattr("ddmafs_spark.cli.backend.given_session", lambda: None)
    main(["erase-history", str(out)])
    assert "Erased 1 earlier run" in capsys.readouterr().out
    held = [run_ids(spark.table(name)) for name in ("left_behind.assignments", "copied.changes", "copied.assignments")]
    assert held == [[], [], ["two", "two"]]


def test_an_export_of_all_runs_asks_for_spark_if_an_earlier_one_is_in_delta(spark, out, publish, monkeypatch):
    def labelled(name):
        return {"assignments": pa.table({"id": [name], "source": ["short"], "cluster": [0]})}

    publish(out, "one", spark, tables=labelled("a"), format="delta", out_tables="moved_from")
    publish(out, "two", spark, tables=labelled("b"))
    monkeypatch.setattr("ddmafs_spark.cli.backend.given_session", lambda: None)
    main(["export", str(out), "--rows", "--all-runs", "--to", str(out.parent / "rows.csv")])
    assert sorted(pd.read_csv(out.parent / "rows.csv")["run_id"]) == ["one", "two"]


def test_delta_tables_in_a_catalog_are_shared_by_outputs(spark, tmp_path, publish):
    delta = {"spark": spark, "format": "delta", "out_tables": "spark_catalog.delta_out"}
    monday, tuesday = tmp_path / "monday", tmp_path / "tuesday"
    publish(monday, ODD_ID, tables=rows(id=["a"], **{"user name": ["b"]}), **delta)
    with pytest.raises(UserError, match="Spark refuses"):
        publish(tuesday, "other type", tables=rows(id=[[1]]), **delta)
    assert not tuesday.exists()
    publish(tuesday, "next", tables={**rows(id=["c"], **ADDED), "topics": TOPICS}, n_rows=1, **delta)
    check_added(open_run(str(tuesday), spark))
    with pytest.raises(UserError, match="another --run-id"):
        publish(tuesday, ODD_ID, **delta)

    assert run_ids(spark.table("delta_out.assignments")) == [ODD_ID, "next"]
    assert open_run(str(monday), spark).table("assignments")["user name"].to_pylist() == ["b"]
    assert sorted(path.name for path in monday.iterdir()) == ["model", "report.html", "run.json"]
    with pytest.raises(UserError, match="is delta"):
        publish(tmp_path / "parquet", "one", spark, out_tables="delta_out")


def test_parquet_tables_in_a_catalog_hold_the_latest_run_alone(spark, tmp_path, publish, monkeypatch):
    def held():
        return {row.tableName: run_ids(spark.table(f"plain.{row.tableName}")) for row in spark.sql(listing).collect()}

    def rename_all_but_themes(catalog, table, target):
        if target == "themes":
            raise OSError("the metastore is down")
        rename(catalog, table, target)

    listing, rename = "SHOW TABLES IN plain", Catalog.rename
    settings = {"spark": spark, "out_tables": "spark_catalog.plain"}
    publish(tmp_path, "one", tables=["assignments", "volume"], **settings)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="is down"):  # noqa: PT012
        patch.setattr(Catalog, "rename", rename_all_but_themes)
        publish(tmp_path, "two", tables=["assignments", "themes"], **settings)
    assert held() == {"assignments": ["one"] * 2, "volume": ["one"] * 2}

    with pytest.raises(UserError, match="3 rows were read, but 2 reached"):
        publish(tmp_path, "short", tables=["assignments"], n_rows=3, **settings)
    assert held() == {"assignments": ["one"] * 2, "volume": ["one"] * 2}

    publish(tmp_path, "three", tables={**rows(**ADDED), "topics": TOPICS}, **settings)
    assert held() == {"assignments": ["three"], "topics": ["three"]}
    check_added(open_run(str(tmp_path), spark))


def test_a_table_of_somebody_else_is_refused(spark, tmp_path):
    spark.sql("CREATE SCHEMA theirs")
    spark.sql("CREATE TABLE theirs.clusters (name STRING) USING parquet")
    with pytest.raises(UserError, match="theirs.clusters was not written by ddmafs"):
        Output(spark, OutputSettings(out=str(tmp_path), out_tables="theirs"))
    with pytest.raises(UserError, match="no_catalog"):
        Output(spark, OutputSettings(out=str(tmp_path), out_tables="no_catalog.theirs"))
