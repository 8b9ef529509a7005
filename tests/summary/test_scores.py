import pytest
from sklearn import metrics

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.summary import scores
from tests.in_process import fit_texts
from tests.planted import planted

POSTS = planted(200, 6)


@pytest.fixture(scope="module")
def fitted():
    """A model whose clusters have the names of the classes, as pins give them."""
    pins = [str(topic) if row < 20 else None for row, topic in enumerate(POSTS.topic)]
    trained, _ = fit_texts({"short": input_table("short", POSTS.text, pin=pins)})
    return Labeller.of(trained.model, trained.model.sources)


def scored(labeller, texts, classes):
    return scores.score(LocalRows(input_table("short", texts, pin=classes)), labeller)


def test_the_classes_never_steer_the_labels(fitted):
    unrelated = [str(row % 4) for row in range(200)]
    assert (
        scored(fitted, POSTS.text, unrelated)["nmi"]
        < 0.1
        < 0.9
        < scored(fitted, POSTS.text, POSTS.topic.map(str))["nmi"]
    )


def test_rows_with_no_label_are_left_out_and_those_with_no_cluster_are_not(fitted):
    texts, classes = [*POSTS.text, "", "unheardof", None], [None, "", *POSTS.topic[2:].map(str), "0", "1", "1"]
    clusters = fitted.labelled(input_table("short", texts))["cluster"].fill_null(-1).to_pylist()
    found = scored(fitted, texts, classes)
    assert (found["rows"], found["rows_without_label"], found["rows_without_cluster"]) == (201, 2, 3)
    assert found["ari"] == pytest.approx(metrics.adjusted_rand_score(classes[2:], clusters[2:]))


@pytest.mark.parametrize(("classes", "words"), [([None] * 200, "empty in every row"), (POSTS.id, "not of ids")])
def test_a_column_that_holds_no_classes_is_refused(fitted, monkeypatch, classes, words):
    monkeypatch.setattr(scores, "MOST_CLASSES", 100)
    with pytest.raises(UserError, match=words):
        scored(fitted, POSTS.text, classes)
