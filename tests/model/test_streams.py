"""What ids and levels mean after updates, through the public API."""

import numpy as np
import pytest

import ddmafs_spark
from tests.model.themes import texts, word


def clusters(model, rows):
    """The cluster of most of these texts."""
    found = [one.cluster for one in model.assign(rows)]
    return max(found, key=found.count)


def changes(model, kind):
    table = model.table("changes")
    return set(table.cluster[table.change == kind])


def about(name, themes, each, seed):
    """Texts on some themes, which all bear one name of three words."""
    return [f"{text} {word(name, 0)} {word(name, 1)} {word(name, 2)}" for text in texts(themes, each, seed, length=5)]


def in_families(themes, seed=0):
    """Texts with words of their theme, and of its family of five."""
    parts = (zip(texts([100 + one], 30, seed), texts([one // 5], 30, one, length=5), strict=True) for one in themes)
    return [" ".join(both) for own in parts for both in own]


def test_a_story_does_not_take_over_a_leftover_cluster_or_its_name():
    leftover = [f"{word(7, 0)} {word(7, 1)} {word(8, rank)} {word(8, rank + 1)}" for rank in range(4)]
    model = ddmafs_spark.fit(texts([1, 2, 3]) + leftover, n_clusters=4)
    tiny, story = clusters(model, leftover), texts([7], 200, seed=1)
    assert clusters(model, story) == tiny
    after = model.rename(tiny, "boats").update(story + texts([1, 2, 3], seed=1))
    assert {clusters(after, story)} == changes(after, "birth") | changes(after, "split")
    assert after.labels[tiny] == "boats"


def test_a_topic_that_drifts_keeps_its_id_and_another_with_its_lesser_words_does_not():
    model = ddmafs_spark.fit(about(50, [10], 80, 0) + texts([1, 2, 3], 80))
    storm = clusters(model, about(50, [10], 20, 9))
    for day in 1, 2, 3:
        model = model.update(about(50, [10 + day], 80, day) + texts([1, 2, 3], 40, day))
        assert clusters(model, about(50, [10 + day], 20, 9)) == storm
    model = model.update(about(60, [13], 80, 4) + texts([1, 2, 3], 40, 4))
    assert {clusters(model, about(60, [13], 20, 9))} == changes(model, "birth")


@pytest.mark.slow
def test_the_tree_is_regrouped_as_the_corpus_outgrows_its_first_batch(tmp_path):
    model, ever, regrouped = ddmafs_spark.fit(in_families(range(5)), n_clusters=5), set(), set()
    for first in range(5, 30, 5):
        ever |= (before := set(model.topics.topic))
        kept = set(model.labels)
        model.update(in_families(range(first, first + 5))).save(tmp_path / str(first))
        model = ddmafs_spark.load_model(tmp_path / str(first))
        sizes = model.topics.groupby("level").size().to_numpy()
        assert (sizes[1:] >= 1.5 * sizes[:-1]).all()
        assert kept < set(model.labels)
        assert not changes(model, "regroup") & ever
        assert before - set(model.topics.topic) == changes(model, "retirement")
        regrouped |= changes(model, "regroup")
    broad = np.reshape([one.topic_path[0] for one in model.assign(in_families(range(30), seed=9))], (6, -1))
    assert len({np.bincount(family).argmax() for family in broad}) == 6
    assert np.mean([np.bincount(family).max() / len(family) for family in broad]) > 0.75
    assert regrouped


def test_a_new_topic_joins_its_family_and_a_named_family_stays():
    model = ddmafs_spark.fit(in_families([one for one in range(15) if one != 7]), n_clusters=14)
    family = model.assign(in_families([6], seed=9))[0].topic_path[0]
    after = model.rename(family, "second").update(in_families([7]))
    assert after.assign(in_families([7], seed=9))[0].topic_path[:2] == [family, *changes(after, "birth")]
    after = after.update(in_families(range(15, 60)))
    assert after.topics.set_index("topic").name[family] == "second"
