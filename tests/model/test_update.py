import numpy as np
import pandas as pd
import pytest

import ddmafs_spark
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model import edits, memory
from ddmafs_spark.model.changes import Change
from ddmafs_spark.model.store import to_files
from tests.in_process import fit_texts, update_texts
from tests.model.themes import fitted, ids, local, n_documents, texts, updated, word

OLD = [1, 2, 3, 4]


def about(documents):
    """A few of the made-up texts are near-copies by chance, and count as one."""
    return pytest.approx(documents, rel=0.04)


def names(model):
    return {cluster.id: cluster.name for cluster in model.clusters if cluster.name}


@pytest.mark.core
def test_new_themes_open_new_clusters_and_the_others_keep_their_ids(model):
    saved = to_files(model)
    after, changes = updated(model, texts([2, 5], seed=1) + texts([6], 20))
    assert changes == [Change("birth", 4), Change("birth", 5)]
    assert ids(after, [*OLD, 5, 6]) == [*ids(model, OLD), 4, 5]
    assert n_documents(after) == about(260)
    assert to_files(model) == saved


def test_more_of_the_same_changes_no_cluster(model):
    after = model
    for seed in range(1, 6):
        after, changes = updated(after, texts(OLD, seed=seed))
        assert changes == []
    assert ids(after, OLD) == ids(model, OLD)


def test_the_same_batch_counts_once_in_any_order_and_after_others(model):
    batch = texts([1, 5], seed=1)
    once, _ = updated(updated(model, batch)[0], texts([2], seed=2))
    for repeat in batch[::-1], texts(OLD):
        twice, changes = updated(once, repeat, half_life=1)
        assert (changes, n_documents(twice)) == ([], n_documents(once))
        assert np.array_equal(twice.fit.parameters.lifts.dense, once.fit.parameters.lifts.dense)
        assert "did not count them again" in twice.fit.warnings[0]
    assert n_documents(updated(once, batch[1:])[0]) == about(359)


def test_articles_that_come_with_every_batch_count_once(model):
    articles = texts(OLD, 5, length=60)
    for seed in 1, 2:
        model, _ = updated(model, {"short": texts(OLD, 10, seed), "long": articles})
    assert model.sizes.sum(axis=1).tolist() == about([240, 20])


@pytest.mark.parametrize("articles_have_ids", [True, False])
def test_a_growing_export_beside_the_same_articles_counts_only_its_new_rows(articles_have_ids):
    posts = pd.DataFrame({"text": texts(OLD)}).reset_index(names="id")
    articles = pd.DataFrame({"text": texts(OLD, 5, length=60)})
    articles = articles.reset_index(names="id") if articles_have_ids else articles
    model = ddmafs_spark.fit(posts[::2], long=articles)
    given_all, given_new = model.update(posts, long=articles), model.update(posts[1::2])
    assert given_all.table("vocabulary").documents.equals(given_new.table("vocabulary").documents)


def test_an_input_is_known_with_ids_or_without():
    posts = pd.DataFrame({"text": texts(OLD)}).reset_index(names="id")
    model = ddmafs_spark.fit(posts).update(list(posts.text))
    assert model.table("clusters").n_total.sum() == len(posts)


def test_a_word_that_comes_once_in_each_batch_gets_in(model):
    for day, expected in enumerate([False, False, True]):
        model, _ = updated(model, [f"zebra {word(777, day)}"], min_documents=3)
        assert ("zebra" in model.vocabulary.terms.to_pylist()) is expected


@pytest.mark.slow
def test_at_the_caps_the_stalest_give_way_and_the_size_levels_off(monkeypatch):
    monkeypatch.setattr(memory, "REMEMBERED_BATCHES", 20)
    model = edits.rename(fitted([1, 2], max_clusters=6, max_vocabulary=200), 0, "kept")
    sizes, born, retired = [], [0, 1], []
    for day in range(100):
        once = [f"{word(1, 0)} {word(500 + day, rank)}" for rank in range(10)]
        model, changes = updated(model, [*texts([1, 2, 10 + day], 20, seed=day + 1), *once, f"zebra {word(1, 1)}"])
        born += [change.cluster for change in changes if change.change in ("birth", "split")]
        retired += [change.cluster for change in changes if change.change == "retirement"]
        sizes.append(sum(map(len, to_files(model).values())))
        assert ids(model, [10 + day])[0] in born[-len(changes) :]
    assert born == list(range(len(born)))
    assert retired == sorted(retired)
    assert (len(model.clusters), len(model.vocabulary), len(model.memory.waiting.hashes)) == (6, 200, 200)
    assert (sorted(ids(model, [1, 2])), names(model)) == ([0, 1], {0: "kept"})
    assert {"zebra", word(109, 0)} <= set(model.vocabulary.terms.to_pylist())
    assert word(10, 0) not in model.vocabulary.terms.to_pylist()
    assert max(sizes[70:]) < 1.03 * max(sizes[30:60])


def test_a_new_topic_does_not_push_out_busier_ones(model):
    after, changes = updated(model, texts(OLD, seed=1) + texts([5], 12), max_clusters=4)
    assert (changes, ids(after, OLD)) == ([], ids(model, OLD))
    assert "Raise --max-clusters" in after.fit.warnings[0]


def test_evidence_halves_in_a_half_life_and_a_faded_cluster_retires(model):
    (silent,), gone = ids(model, [4]), []
    for day in range(1, 13):
        model, changes = updated(model, texts([1, 2, 3], 10, seed=day), half_life=2)
        gone += [(day, *change) for change in changes]
        if day == 2:
            assert model.sizes[0, edits.find(model, silent)] == pytest.approx(20, abs=1)
    assert gone == [(11, "retirement", silent, None)]
    assert updated(model, texts([4], seed=1))[1] == [Change("birth", 4)]


def test_a_topic_that_outgrows_its_cluster_splits_from_it():
    model = fit_texts({"short": texts([1, 2, 3]) + texts([5], 10)}, n_clusters=3)[0].model
    (parent,), born = ids(model, [5]), model.memory.next_id
    after, changes = updated(model, texts([1, 2, 3, 5], 80, seed=1))
    assert [change for change in changes if change.change != "subtopic"] == [Change("split", born, parent)]
    assert ids(after, [1, 2, 3, 5]) == [*ids(model, [1, 2, 3]), born]
    assert n_documents(after) == about(450)

    muted, changes = updated(edits.mute(model, parent), texts([1, 2, 3, 5], 80, seed=1))
    assert ({change.change for change in changes} - {"subtopic"}, ids(muted, [5])) == (set(), [None])


@pytest.mark.parametrize(("size", "expected"), [(60, [4]), (4, [])])
def test_a_large_wave_with_new_words_is_a_new_story_though_it_shares_most_with_an_old_one(model, size, expected):
    wave = [f"{text} {word(5, row % 2)} {word(5, 2)}" for row, text in enumerate(texts([1], size, seed=1, length=9))]
    after, changes = updated(model, wave + texts(OLD, seed=2))
    assert [change.cluster for change in changes] == expected
    assert ids(after, OLD) == ids(model, OLD)


def test_edits_survive(model):
    a, b, c, d = ids(model, OLD)
    model = edits.mute(edits.merge(edits.rename(model, c, "third"), [a, b]), d)
    after, changes = updated(model, texts([*OLD, 5], seed=1))
    assert changes == [Change("birth", 4)]
    assert (ids(after, [*OLD, 5]), names(after)) == ([a, a, c, None, 4], {c: "third"})


def test_pins_name_an_earlier_cluster_open_a_new_one_and_overrule_the_words(model):
    a, b = ids(model, [1, 2])
    pins = ["first"] * 3 + [None] * 37 + ["fifth"] * 3 + [None] * 37 + ["second"]
    batch = input_table("short", texts([1, 5], seed=1) + texts([3], 1, seed=1), pin=pins)
    result, labelled = update_texts(edits.rename(model, b, "second"), {"short": batch})
    assert names(result.model) == {a: "first", b: "second", 4: "fifth"}
    assert result.changes == [Change("rename", a), Change("birth", 4)]
    assert ids(result.model, [1, 5]) == [a, 4]
    assert labelled["cluster"][-1].as_py() == b


def test_seed_words_start_a_named_cluster_once(model):
    seeds = [f"fifth: {word(5, 0)} {word(5, 1)}", f"first: {word(1, 0)} {word(1, 1)}"]
    after, _ = updated(model, texts([1, 5], seed=1), seed_words=seeds)
    assert (names(after), ids(after, [5])) == ({4: "fifth", ids(model, [1])[0]: "first"}, [4])
    again, changes = updated(edits.rename(after, "fifth", "renamed"), texts([5], seed=2), seed_words=seeds)
    assert (changes, names(again)[4]) == ([], "renamed")


@pytest.mark.parametrize("long", [(), ("blogs",)])
def test_a_new_source_joins_the_earlier_clusters_in_spite_of_its_own_style(model, long):
    styled = [f"{text} dear reader kindly subscribe" for text in texts(OLD, 20, seed=1, length=40 if long else 7)]
    result, labelled = update_texts(model, {"blogs": styled}, long=long)
    assert [source.name for source in result.model.sources] == ["short", "blogs"]
    assert result.changes == []
    assert np.mean(labelled["cluster"].to_numpy() == np.repeat(ids(model, OLD), 20)) > 0.95
    assert local(result.model).assign(styled[:1], source="blogs")[0].cluster == ids(model, [1])[0]


def test_a_topic_too_rare_for_the_sample_is_born(model):
    after, changes = updated(model, texts(OLD, 1000, seed=1) + texts([5], 25), search_size=200)
    assert (changes, ids(after, [5])) == ([Change("birth", 4)], [4])
    assert n_documents(after) == about(4185)


@pytest.mark.parametrize("batch", [[None, ""], ["unheard"], texts([1], 1, seed=1), texts([1], 1, seed=1) * 50])
def test_the_smallest_batches_change_no_cluster(model, batch):
    after, changes = updated(model, batch)
    assert (changes, ids(after, OLD)) == ([], ids(model, OLD))


def test_a_lower_cap_retires_clusters_but_never_a_named_one(model):
    named = edits.rename(model, ids(model, [4])[0], "fourth")
    after, changes = updated(named, texts([1], seed=1), max_clusters=2)
    assert {cluster.id for cluster in after.clusters} == set(ids(model, [1, 4]))
    assert sorted(changes) == [Change("retirement", id_) for id_ in sorted(ids(model, [2, 3]))]
    with pytest.raises(UserError, match="hold 2 clusters, but at most 1"):
        updated(edits.mute(named, ids(model, [1])[0]), texts([1], seed=1), max_clusters=1)


def test_a_model_of_the_paper_is_refused_with_the_way_out():
    with pytest.raises(UserError, match="paper cannot be updated.*Fit again with --model"):
        updated(fitted([1, 2], method="paper", iterations=2), texts([3]))


def test_short_stands_for_a_named_source_only_if_there_is_one():
    one = fit_texts({"tweets": texts([1, 2])})[0].model
    assert updated(one, texts([1], seed=1))[0].sizes.sum(axis=1).tolist() == about([120])
    two, _ = updated(one, {"reviews": texts([1], seed=1)})
    with pytest.raises(UserError, match="any of the model's sources tweets, reviews"):
        updated(two, texts([1], seed=2))
    with pytest.raises(UserError, match="'tweets' is not long"):
        updated(two, {"tweets": texts([1], seed=2)}, long=["tweets"])
