"""No front loses a model or a row in an OUTPUT that it writes again."""

import shutil

import duckdb
import pandas as pd
import pytest

from ddmafs_spark import fit, load_model
from ddmafs_spark.cli import main
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Output, lease
from tests.planted import planted

FIRST, SECOND = planted(120, 8), planted(40, 8, seed=1)


def ddmafs(*arguments):
    main([str(one) for one in arguments])


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        ddmafs(*arguments)
    return capsys.readouterr().err.splitlines()[-1]


def every_id(out):
    return sorted(duckdb.read_parquet(f"{out}/**/assignments/*.parquet", union_by_name=True).df().id)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    FIRST.to_parquet(folder / "first.parquet")
    SECOND.to_parquet(folder / "second.parquet")
    ddmafs("fit", "--short", folder / "first.parquet", "--out", folder / "out", "--run-id", "first")
    return folder


@pytest.fixture
def out(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted, tmp_path / "here"))
    return tmp_path / "here" / "out"


def test_a_fit_in_place_keeps_the_earlier_model(out):
    before = load_model(out).assign(SECOND.text)
    ddmafs("fit", "--model", out, "--out", out, "--short", "second.parquet")
    assert load_model(out / "history" / "first").assign(SECOND.text) == before


def test_saving_again_and_editing_leave_each_row_once(out):
    model = load_model(out).update(SECOND)
    model.save(out)
    model.save(out)
    model.rename(0, "One").save(out)
    assert every_id(out) == sorted([*FIRST.id, *SECOND.id])


@pytest.mark.spark
def test_the_spark_model_which_saves_no_assignments_leaves_those_that_were_there(spark, out):
    from ddmafs_spark import DDMAfsModel

    model, stale = DDMAfsModel.load(out), DDMAfsModel.load(out)
    model.rename(0, "One").write().overwrite().save(out)
    assert every_id(out) == sorted(FIRST.id)
    with pytest.raises(UserError, match="has since replaced"):
        stale.write().overwrite().save(out)


def test_a_model_in_memory_does_not_undo_an_update_by_the_command(out):
    stale = load_model(out).update(planted(40, 8, seed=2))
    ddmafs("update", "--model", out, "--out", out, "--short", "second.parquet")
    with pytest.raises(UserError, match="has since replaced"):
        stale.save(out)
    assert every_id(out) == sorted([*FIRST.id, *SECOND.id])


def test_neither_the_command_nor_save_writes_beside_another_run(out, capsys, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)
    model = fit(SECOND)
    with Output(None, OutputSettings(out=str(out), run_id="slow")):
        said = refusal(capsys, "update", "--model", out, "--out", out, "--short", "second.parquet")
        assert "Another run (slow," in said
        with pytest.raises(UserError, match="Another run"):
            model.save(out)


@pytest.mark.parametrize("command", ["fit", "assign", "update"])
def test_a_run_id_that_labelled_part_of_a_day_is_refused_for_the_whole(out, capsys, command):
    run = command, "--model", out, "--short", "day.parquet", "--out", "daily", "--run-id", "monday"
    SECOND[:30].to_parquet("day.parquet")
    ddmafs(*run)
    ddmafs(*run)
    assert "Nothing was changed" in capsys.readouterr().out
    SECOND.to_parquet("day.parquet")
    assert "had other rows then" in refusal(capsys, *run)
    assert len(pd.read_parquet("daily/assignments")) == 30


def test_a_truncated_table_is_named(out, capsys):
    (file,) = (out / "clusters").glob("*.parquet")
    file.write_bytes(file.read_bytes()[:200])
    for arguments in ("report", out), ("edit", "--model", out, "--out", out, "--mute", 0):
        assert "clusters of the run in" in refusal(capsys, *arguments)
    with pytest.raises(UserError, match="clusters of the run in .* is damaged"):
        _ = load_model(out).clusters
