"""Whatever one front can do, each must, with the same result."""

import re

import pandas as pd
import pyarrow.parquet as pq
import pytest

from ddmafs_spark import load_model
from ddmafs_spark.errors import UserError
from tests.fronts.fronts import Command, Python, spelt
from tests.model.themes import texts


def posts(themes, seed=0, each=40, length=10):
    corpus = texts(themes, each, seed, length)
    rows = range(len(corpus))
    days = [f"2025-03-{1 + seed * 9 + row % 9:02}" for row in rows]
    return pd.DataFrame({"id": [f"{seed}-{row}" for row in rows], "text": corpus, "day": days})


def ids(model, *themes):
    """The cluster that most unseen texts of each theme get."""
    found = model.clusters_of(posts(themes, seed=99, each=5).drop(columns="day"))
    return [max(some := found[at : at + 5], key=some.count) for at in range(0, len(found), 5)]


def tables_of(out):
    """Each table of an OUTPUT, without what differs from run to run."""
    found = {}
    for folder in (one for one in out.iterdir() if list(one.glob("part-*.parquet"))):
        table = pq.read_table(folder)
        table = table.drop_columns([name for name in ("run_id", "seconds") if name in table.column_names])
        found[folder.name] = (
            table.sort_by([("source", "ascending"), ("id", "ascending")]) if "id" in table.column_names else table
        )
    return {name: (table.column_names, repr(table.to_pylist())) for name, table in found.items()}


@pytest.fixture(scope="module")
def runs(front):
    first = front.fit(posts([1, 2, 3, 4]), posts([1, 2, 3, 4], 2, 3, 80).drop(columns="day"), time_col="day")
    return first, first.update(posts([2, 5], seed=1), time_col="day", half_life=30)


@pytest.fixture(scope="module")
def fitted(runs):
    return runs[0]


@pytest.mark.core
def test_a_fit_finds_the_themes(fitted):
    assert sorted(ids(fitted, 1, 2, 3, 4)) == [0, 1, 2, 3]
    assert fitted.table("clusters")[["n_short", "n_long"]].values.tolist() == [[40, 3]] * 4
    assert fitted.table("volume").n_short.sum() == 160
    assert fitted.record["rows"] == {"short": {"ok": 160}, "long": {"ok": 12}}


def test_every_front_saves_the_same_model_and_tables(runs, tmp_path):
    plain = Python(tmp_path).fit(posts([1, 2, 3, 4]), posts([1, 2, 3, 4], 2, 3, 80).drop(columns="day"), time_col="day")
    for found, expected in zip(runs, (plain, plain.update(posts([2, 5], seed=1), half_life=30)), strict=True):
        outs = found.saved(), expected.saved()
        assert len({tuple(path.read_bytes() for path in sorted((out / "model").iterdir())) for out in outs}) == 1
        tables, wanted = map(tables_of, outs)
        assert wanted.keys() - tables.keys() <= {"assignments"}
        assert tables == {name: wanted[name] for name in tables}


@pytest.mark.core
def test_an_update_keeps_ids_and_opens_a_topic(runs):
    first, second = runs
    assert ids(second, 1, 2, 3, 4, 5) == [*ids(first, 1, 2, 3, 4), 4]
    assert second.table("changes")[["change", "cluster"]].values.tolist() == [["birth", 4]]
    assert (second.record["command"], second.record["settings"]["half_life"]) == ("update", 30)


def test_edits_change_labels_and_tables_and_are_saved(fitted):
    a, b, c, d = ids(fitted, 1, 2, 3, 4)
    edited = fitted.edit("rename", a, "Sport").edit("merge", ["Sport", b]).edit("mute", c)
    loaded = fitted.load(edited.saved())
    assert ids(loaded, 1, 2, 3, 4) == [a, a, None, d]
    assert loaded.table("clusters").set_index("label").n_short["Sport"] == 80
    assert loaded.record["rows"]["short"] == {"muted": 40, "ok": 120}
    assert load_model(edited.saved()).labels[a] == "Sport"
    assert len(fitted.table("clusters")) == 4


def test_names_go_through_a_sheet_and_may_be_swapped(fitted):
    named, path = fitted.edit("rename", 0, "=One").edit("rename", 1, "Two"), fitted.new_path(".xlsx")
    named.export(path)
    sheet = pd.read_excel(path).set_index("topic")
    assert list(sheet.label[[0, 1]]) == ["=One", "Two"]
    sheet.assign(new_name=pd.Series({0: "Two", 1: "One"})).to_excel(path)
    assert list(named.edit("names_from", path).table("clusters").sort_values("cluster").label[:2]) == ["Two", "One"]


def test_a_hidden_word_leaves_every_table_and_stays_hidden(fitted):
    word = fitted.table("clusters").top_words[0][0]
    hidden = fitted.edit("hide_words", [word])
    for run in hidden, hidden.update(posts([1, 2, 3, 4], seed=1)):
        for name in "clusters", "topics", "themes":
            shown = run.table(name).filter(regex="label|top_")
            assert word not in re.findall(r"\w+", shown.to_json())


def test_a_fit_inherits_ids_and_names(front, fitted):
    before = ids(fitted, 4, 3)
    again = front.fit(posts([6, 4, 3], seed=2), model=fitted.edit("rename", before[0], "Four"))
    assert ids(again, 4, 3, 6) == [*before, 4]
    assert again.table("clusters").set_index("cluster").label[before[0]] == "Four"
    assert sorted(again.table("changes").change) == ["birth", "retirement", "retirement"]


@pytest.mark.parametrize(
    ("setting", "value"), [("text_col", "body"), ("n_clusters", 0), ("min_documents", 999), ("language", "klingon")]
)
def test_a_mistake_names_the_setting_as_the_front_spells_it(front, setting, value):
    with pytest.raises(UserError, match=spelt(front, setting)) as raised:
        front.fit(posts([1]), **{setting: value})
    assert isinstance(front, Command) or "--" not in str(raised.value)


def test_an_update_refuses_what_shaped_the_fit(front, fitted):
    with pytest.raises(UserError, match=r"n.?[cC]lusters"):
        fitted.update(posts([1]), n_clusters=3)


def test_on_real_texts_rdd_gives_the_tables_of_the_local_api(spark, data_dir, tmp_path):
    short, long = (data_dir / "bbc" / f"{name}.parquet" for name in ("short", "long"))
    on_rdd = Command(tmp_path, engine="rdd").fit(short, long, keep_cols="label")
    assert on_rdd.record["engine"] == "rdd"
    local = Python(tmp_path).fit(pd.read_parquet(short), pd.read_parquet(long), keep_cols="label")
    assert tables_of(on_rdd.saved()) == tables_of(local.saved())
