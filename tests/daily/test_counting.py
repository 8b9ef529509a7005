import shutil

import pytest

from ddmafs_spark import fit, load_model
from ddmafs_spark.errors import UserError
from tests.daily.commands import ddmafs, edit, read, table, update


def counted(model):
    return model.table("volume").n_short.sum()


def words(model):
    """The documents that have had each word."""
    return model.table("vocabulary").set_index("term").documents


@pytest.fixture
def _small_parts(monkeypatch):
    monkeypatch.setattr("ddmafs_spark.io.output.ledger.MOST_RECENT", 100)


def test_a_growing_export_is_counted_once():
    fed_new_rows = load_model("t")
    for more in 10, 20, 30:
        read("jan", "mar")[: 300 + more].to_csv("export.csv", index=False)
        update("export.csv")
        assert table("assignments").cluster.count() == 300 + more
        fed_new_rows = fed_new_rows.update(read("mar")[more - 10 : more])
    assert counted(load_model("t")) == 330
    assert words(load_model("t")).equals(words(fed_new_rows))


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        (lambda rows: rows.assign(id=rows.id + "x"), 310),
        (lambda rows: rows.assign(text=rows.text + " today"), 310),
        (lambda rows: rows.assign(time="2025-03-20T10:00:00Z"), 300),
        (lambda rows: rows.drop(columns="id"), 310),
    ],
    ids=["id", "text", "time", "no id"],
)
def test_a_row_is_known_by_its_id_and_its_text(change, rows):
    assert counted(load_model("t").update(change(read("jan")[:10]), id_col=None)) == rows


def test_a_row_that_stands_twice_in_one_batch_is_counted_once():
    model = fit(read("jan", "jan"), time_col="time").update(read("feb", "jan", "feb"))
    assert len(model.assignments) == 700
    assert counted(model) == 500


def test_texts_without_ids_are_new_only_at_other_times():
    rows = read("mar").drop(columns="id")
    model = fit(read("jan").drop(columns="id"), time_col="time").update(rows)
    assert counted(model.update(rows[::-1])) == 400
    assert counted(model.update(rows.assign(time="2025-03-21T10:00:00Z"))) == 500


def test_a_correction_is_learned_once_and_adds_no_volume():
    rows = read("jan")
    rows["pin"] = rows.topic.where(rows.index < 20)
    model = load_model("t").update(rows, pin_col="pin")
    again = model.update(rows[10:], pin_col="pin")
    assert counted(model) == counted(again) == 300
    assert words(load_model("t")).sum() < words(model).sum() == words(again).sum()


def test_a_rollback_forgets_the_rows_of_the_later_runs():
    update("feb.csv")
    read("jan", "feb")[250:].to_csv("again.csv", index=False)
    ddmafs("update --model t/history/jan --out t --short again.csv --time-col time")
    assert table("volume").n_short.sum() == 500


@pytest.mark.usefixtures("_small_parts")
def test_a_long_ledger_follows_its_model_through_edits_and_to_other_folders():
    update("feb.csv")
    edit("--rename 0=Bread")
    ddmafs("edit --model t --out u --rename 1=Rail")
    stale = load_model("t")
    shutil.rmtree("t/ledger")
    assert counted(load_model("u").update(read("jan", "feb", "mar"))) == 600
    with pytest.raises(UserError, match="ledger/.* is missing"):
        stale.update(read("mar"))


@pytest.mark.usefixtures("_small_parts")
def test_a_model_in_memory_does_not_need_the_copy_that_it_saved():
    model = load_model("t").update(read("feb"))
    model.save("copy")
    shutil.rmtree("copy")
    assert counted(model.update(read("jan", "feb", "mar"))) == 600


@pytest.mark.usefixtures("_small_parts")
@pytest.mark.parametrize("engine", ["driver", "rdd"])
def test_spark_counts_once_without_fetching_the_marks(spark, monkeypatch, engine):
    monkeypatch.setattr("ddmafs_spark.pipeline.counting.MOST_FETCHED", 0)
    read("jan", "feb", "feb")[250:].to_parquet("overlap.parquet")
    update("overlap.parquet", f"--engine {engine} --partitions 2")
    assert counted(load_model("t")) == 500
    assert words(load_model("t")).equals(words(load_model("t/history/jan").update(read("feb"))))
    assert counted(load_model("t").update(read("jan", "feb", "mar"))) == 600


@pytest.mark.core
def test_the_estimator_counts_once_before_and_after_it_is_saved(spark, monkeypatch):
    from ddmafs_spark import DDMAfsModel

    monkeypatch.setattr("ddmafs_spark.pipeline.counting.MOST_FETCHED", 0)
    model = DDMAfsModel.load("t").update(spark.createDataFrame(read("feb")), engine="rdd", timeCol="time")
    model = model.update(spark.createDataFrame(read("jan", "feb", "mar")[:550]), engine="driver", timeCol="time")
    assert model.table("volume").groupBy().sum("n_short").first()[0] == 550
    model.save("u")
    assert counted(load_model("u").update(read("feb", "mar"))) == 600
