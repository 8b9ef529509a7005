import datetime
from dataclasses import replace

import pytest

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model import edits
from ddmafs_spark.model.changes import Change, edited
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topic_history import History
from ddmafs_spark.summary.regroup import regroup
from ddmafs_spark.summary.tables import summarise
from tests.in_process import fit_texts
from tests.model.themes import ids, local, texts, updated

THEMES = [1, 2, 3, 4]


@pytest.mark.core
def test_rename_merge_and_mute(model):
    a, b, c, d = ids(model, THEMES)
    after = edits.mute(edits.merge(edits.rename(model, b, " second "), [a, "second"]), c)
    assert ids(after, THEMES) == [a, a, None, d]
    assert local(after).labels[a] == "second"
    assert local(after).assign(texts([3], 1))[0].status == "muted"
    assert set(edited(model, after)) == {Change("merge", b, a), Change("rename", a), Change("mute", c)}
    assert ids(edits.mute(after, c, False), [3]) == [c]
    assert local(edits.rename(edits.rename(model, a, "x"), "x", "")).labels == local(model).labels


def test_the_id_of_a_merged_cluster_is_not_given_again(model):
    assert updated(edits.merge(model, [0, 3]), texts([5]))[1] == [Change("birth", 4)]


def test_themes_join_the_clusters_that_are_alike_and_leave_muted_ones_out():
    def pair(own, shared):
        return [f"{a} {b}" for a, b in zip(texts([own], length=5), texts([shared], seed=own, length=3), strict=True)]

    corpus = [*pair(1, 7), *pair(2, 7), *pair(3, 8), *pair(4, 8)]
    model = fit_texts({"short": corpus}, n_clusters=4)[0].model
    a, b, c, d = ids(model, THEMES)
    first, second, third, fourth = ids(edits.coarsen(edits.rename(model, b, "named"), 2), THEMES)
    assert first == second == b
    assert third == fourth in (c, d)
    assert ids(edits.coarsen(edits.mute(model, a), 2), THEMES) == [None, b, third, third]


def test_themes_never_join_two_names(model):
    named = edits.rename_all(model, {0: "x", 1: "y", 3: "z"})
    assert {one.name for one in edits.coarsen(named, 3).clusters} == {"x", "y", "z"}
    with pytest.raises(UserError, match="3 clusters have names"):
        edits.coarsen(named, 2)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: edits.mute(model, 9), "no cluster 9"),
        (lambda model: edits.merge(model, [1, "1"]), "two or more"),
        (lambda model: edits.rename(edits.rename(model, 0, "x"), 1, "x"), "Cluster 0 is named 'x' already"),
        (lambda model: edits.coarsen(model, 5), "has 4 clusters"),
        (lambda model: edits.coarsen(model, 0), "into 0 themes"),
    ],
)
def test_mistakes(model, edit, message):
    with pytest.raises(UserError, match=message):
        edit(model)


@pytest.mark.parametrize("is_of_format_1", [False, True])
def test_regrouped_tables_count_what_labelling_again_would(model, is_of_format_1):
    corpus, model = texts(THEMES, length=12), replace(model, thresholds={}, history=History())
    days = [datetime.datetime(2025, 3, 1 + row % 20) for row in range(len(corpus))]

    def tables(model):
        return summarise(
            Labeller.of(model, model.sources).label(LocalRows(input_table("short", corpus, time=days))), model
        )

    after = edits.rename(edits.mute(edits.merge(model, [2, 0]), 1), 3, "named")
    earlier = tables(model)
    if is_of_format_1:
        del earlier["topics"]
        earlier["clusters"] = earlier["clusters"].drop_columns(["level", "n_weak", "catch_all", "weak_texts"])
        earlier["volume"] = earlier["volume"].drop_columns(["n_weak"])
    found, expected = regroup(earlier, model, after)[0], tables(after)
    for name in "themes", "statuses", "volume":
        assert found[name].to_pylist() == expected[name].to_pylist()
    from_texts = ["top_phrases", "typical_texts", "weak_texts", "coherence"]
    assert found["clusters"].drop_columns(from_texts) == expected["clusters"].drop_columns(from_texts)
    assert [len(some) for some in found["clusters"]["typical_texts"].to_pylist()] == [0, 5, 5]
