import random

import numpy as np
import pytest

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model import edits
from ddmafs_spark.model.assignments import Reassigner, column_names
from ddmafs_spark.model.changes import Change, edited
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.matching import inherit
from ddmafs_spark.model.store import from_files, to_files
from ddmafs_spark.summary.marks import topic_labels
from ddmafs_spark.summary.regroup import regroup
from ddmafs_spark.summary.tables import describe, summarise
from tests.model.families import THEMES, labelled, layered, paths, related
from tests.model.themes import texts, updated

CORPUS = related()


@pytest.fixture(scope="module")
def model():
    return layered()


def cluster_ids(model):
    return {one.id for one in model.clusters}


def assert_is_a_tree(model):
    topics = model.topics
    assert len(topics.by_id) == sum(topics.sizes)
    for above, row in zip(topics.paths, topics.paths[1:], strict=False):
        assert len(set(zip(above, row, strict=True))) == len(set(row))
    assert (np.isin(topics.paths, list(cluster_ids(model))).sum(axis=0) == 1).all()
    assert len(set(topics.names.values())) == len(topics.names)
    assert topics.paths.max() < model.memory.next_id


@pytest.mark.core
def test_the_levels_share_one_space_of_ids_in_which_the_clusters_come_first(model):
    assert (model.topics.sizes, cluster_ids(model)) == ([3, 5, 9], set(range(5)))
    assert sorted(model.topics.by_id) == list(range(17))
    rows = labelled(model, [*CORPUS, None, "unheard"]).collect().to_pylist()
    assert all(row["topic_path"][1] == row["cluster"] for row in rows[:-2])
    assert [(row["topic_path"], row["weak_fit"]) for row in rows[-2:]] == [(None, None)] * 2
    topics = summarise(labelled(model, CORPUS), model)["topics"].to_pylist()
    assert [topics[id_]["parent"] for id_ in rows[0]["topic_path"]] == [None, *rows[0]["topic_path"][:2]]
    assert [topics[id_]["n_short"] for id_ in rows[0]["topic_path"]] == [160, 80, 40]


def test_the_themes_are_the_broad_topics_and_take_their_names(model):
    model = edits.rename(model, paths(model, [0])[0][0], "clan")
    tables, labels = summarise(labelled(model, CORPUS), model), topic_labels(model)
    broad = [labels[model.topics.by_id[id_].parent] for id_ in tables["clusters"]["cluster"].to_pylist()]
    assert (tables["clusters"]["theme_label"].to_pylist(), len(tables["themes"])) == (broad, 3)
    assert "clan" in broad


def test_probability_is_summed_over_the_clusters_finest_topics(model):
    vague = texts([30], 30, length=3) + texts([50], 30, length=2)
    fine = labelled(edits.level(model, 3), vague, runners_up=8).collect().to_pylist()
    for one, row in zip(fine, labelled(model, vague).collect().to_pylist(), strict=True):
        shares = [other["probability"] for other in one["runners_up"]]
        assert shares == sorted(shares, reverse=True)
        assert one["probability"] + sum(shares) == pytest.approx(1)
        kin = [other for other in one["runners_up"] if model.topics.by_id[other["cluster"]].parent == row["cluster"]]
        assert row["probability"] == pytest.approx(one["probability"] + sum(other["probability"] for other in kin))
        assert row["topic_path"] == one["topic_path"]


def test_runners_up_pass_over_muted_clusters(model):
    first, _, second = (path[1] for path in paths(model, [0, 1, 2]))
    mixed = [f"{related([0], 1)[0]} {texts([31], 1, length=5)[0]}", "unheard"]
    found = labelled(model, mixed, runners_up=1).collect().to_pylist()
    assert [(row["cluster"], [one["cluster"] for one in row["runners_up"]]) for row in found] == [
        (first, [second]),
        (None, []),
    ]
    assert labelled(edits.mute(model, second), mixed, runners_up=1).collect()["runners_up"].to_pylist() == [[], []]


def test_level_and_split_record_their_changes(model):
    (clan, family, first), (*_, second), (_, cousin, _) = paths(model, [0, 1, 2])
    after = edits.split(model, family)
    assert cluster_ids(after) == cluster_ids(model) - {family} | {first, second}
    assert set(edited(model, after)) == {Change("split", first, family), Change("split", second, family)}
    assert {Change("merge", family, clan), Change("merge", cousin, clan)} < set(edited(model, edits.level(model, 1)))
    assert edits.level(after, 2).clusters == model.clusters


def random_edit(model, rng):
    clusters, topics = sorted(cluster_ids(model)), list(model.topics.by_id)
    choices = [
        lambda: edits.level(model, rng.randint(1, 3)),
        lambda: edits.split(model, rng.choice(clusters)),
        lambda: edits.split(model, rng.choice(clusters)),
        lambda: edits.merge(model, rng.choices(clusters, k=2)),
        lambda: edits.mute(model, rng.choice(model.topics.finest)),
        lambda: edits.rename(model, rng.choice(topics), rng.choice("xyz")),
        lambda: edits.coarsen(model, len(clusters) - 1),
    ]
    try:
        return rng.choice(choices)()
    except UserError:
        return model


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edits_the_rows_and_tables_are_what_labelling_again_gives(model, seed):
    rng, rows = random.Random(seed), labelled(model, CORPUS)
    tables, model = describe(rows, model, ["short"])
    for _ in range(8):
        after = random_edit(model, rng)
        assert_is_a_tree(after)
        reassigner = Reassigner.of(model, after, {name: name for name in ("topic_path", "weak_fit")})
        rows = rows.extend(reassigner, reassigner.schema)
        tables, model = regroup(tables, model, after)
        model = from_files(to_files(model).__getitem__)
    again, columns = labelled(model, CORPUS), ["cluster", "status", "topic_path", "weak_fit"]
    assert rows.collect().select(columns) == again.collect().select(columns)
    from_texts = {"top_phrases", "typical_texts", "weak_texts", "coherence"}
    for name, table in summarise(again, model).items():
        exact = [column for column in table.column_names if column not in from_texts]
        assert tables[name].select(exact).to_pylist() == table.select(exact).to_pylist(), name
    assert_is_a_tree(updated(model, related([0, 5, 9], seed=1))[0])
    assert_is_a_tree(inherit(layered(THEMES[1:], seed=1), model)[0])


def test_a_merge_moves_the_finer_topics_and_loses_none(model):
    before = paths(model)
    after = edits.merge(model, [before[0][1], before[4][1]])
    assert paths(after) == [[*before[0][:2], path[2]] if at in (4, 5) else path for at, path in enumerate(before)]


def test_an_only_child_shares_a_name_and_a_mute_covers_what_a_topic_holds(model):
    (clan, family, first), alone = paths(model, [0, 8])
    named = edits.rename(model, alone[2], "alone")
    assert [topic_labels(named)[id_] for id_ in alone] == ["alone"] * 3
    assert topic_labels(edits.rename(named, alone[1], "")) == topic_labels(model)
    assert paths(edits.mute(model, clan), [0, 3, 4]) == [None, None, *paths(model, [4])]
    assert edited(model, edits.mute(model, first)) == [Change("mute", first)]
    assert edited(model, edits.mute(model, family)) == [Change("mute", family)]


def test_a_row_pinned_to_a_broad_topic_takes_the_best_path_within_it(model):
    expected = paths(model, [1, 3, 4])
    named = edits.rename(model, expected[0][0], "clan")
    corpus = [*related([1, 3], 1), f"{related([4], 1)[0]} {texts([12], 1, length=4)[0]}"]
    found = Labeller.of(named, named.sources).label(LocalRows(input_table("short", corpus, pin=["clan"] * 3)))
    assert found.collect()["topic_path"].to_pylist() == [*expected[:2], *paths(model, [2])]


def test_a_topic_is_found_by_id_name_or_label(model):
    labels = topic_labels(model)
    assert {edits.topic_id(model, one) for one in (3, 3.0, "3.0", np.int32(3), np.float64(3))} == {3}
    assert edits.topic_id(model, labels[8].upper(), lambda: labels) == 8


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: edits.level(model, 4), r"no level 4. Its levels are: 1 \(3 topics\)"),
        (lambda model: edits.split(model, 4), "no finer topics"),
        (lambda model: edits.split(model, 5), "of level 1, and is not a cluster"),
        (lambda model: edits.mute(model, 3.5), "no cluster 3.5"),
        (lambda model: Labeller.of(model, model.sources, runners_up=21), "from 0 to 20"),
    ],
)
def test_mistakes(model, edit, message):
    with pytest.raises(UserError, match=message):
        edit(model)


def test_an_update_keeps_every_path_and_edit(model):
    before = paths(model)
    model = edits.rename(edits.split(model, before[0][1]), before[4][0], "clan")
    after, changes = updated(model, related(seed=1) + texts([77], 60))
    assert paths(after) == before
    assert after.topics.names == model.topics.names
    (born,) = cluster_ids(after) - cluster_ids(model)
    assert changes == [Change("birth", born)]
    assert (born >= model.memory.next_id, after.topics.by_id[born].level) == (True, 2)


def test_a_refit_keeps_the_ids_of_every_level_and_the_edits(model):
    before = paths(model)
    assert paths(inherit(layered(THEMES[::-1], seed=1), model)[0]) == before
    model = edits.merge(edits.split(model, before[0][1]), [before[4][1], before[6][1]])
    model = edits.mute(edits.rename(model, before[0][0], "clan"), before[3][2])
    after, changes = inherit(layered(THEMES[::-1], seed=1), model)
    assert (paths(after), changes) == (paths(model), [])
    assert (set(after.clusters), after.topics.names) == (set(model.clusters), model.topics.names)
    finest = edits.level(model, 3)
    assert cluster_ids(inherit(layered(seed=1), finest)[0]) == cluster_ids(finest)


def test_a_kept_column_keeps_its_name():
    assert column_names(["Weak_Fit", "ddmafs_weak_fit", "topic", "category"]) == {
        "category": "ddmafs_category",
        "vector": "vector",
        "topic_path": "topic_path",
        "weak_fit": "ddmafs_ddmafs_weak_fit",
        "runners_up": "runners_up",
    }
