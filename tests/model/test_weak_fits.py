import numpy as np
import pandas as pd
import pytest

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.weak_fits import calibrated
from tests.in_process import fit_texts
from tests.model.families import labelled, layered, related, rows
from tests.model.themes import COMMON, texts, updated, word


@pytest.fixture(scope="module")
def model():
    return layered()


def weak(model, corpus):
    return labelled(model, corpus).collect()["weak_fit"].to_pylist()


@pytest.mark.core
def test_strays_are_weak_fits_and_plain_texts_are_not(model):
    strays = [f"{word(COMMON, rank)} {text}" for rank, text in enumerate(texts([88], 20))]
    strays = [text for text in strays if text.count(word(COMMON, 0)[:-5]) < 3]
    found = labelled(model, strays).collect()
    assert (set(found["weak_fit"].to_pylist()), set(found["status"].to_pylist())) == ({True}, {"ok"})
    assert np.mean(weak(model, related(seed=1))) < 0.02


def test_a_pinned_row_is_no_weak_fit():
    pins = ["first"] * 3 + [None] * 77
    model = fit_texts({"short": input_table("short", texts([1, 2]), pin=pins)})[0].model
    model, stray = calibrated(model, rows(model, texts([1, 2]))), [f"{word(COMMON, 1)} a1x b1x c1x d1x"] * 2
    given = LocalRows(input_table("short", stray, pin=["first", None]))
    assert Labeller.of(model, model.sources).label(given).collect()["weak_fit"].to_pylist() == [False, True]


def test_a_batch_does_not_move_the_threshold_and_a_new_source_gets_its_own(model):
    batch = texts([88], 50)
    after = updated(model, {"short": batch, "blogs": related(seed=2)})[0]
    blogs = rows(after, related(seed=2)).collect()
    blogs = blogs.set_column(blogs.column_names.index("source"), "source", [["blogs"] * len(blogs)])
    after = calibrated(after, rows(after, batch).union(LocalRows(blogs)))
    assert (after.thresholds["short"], set(after.thresholds)) == (model.thresholds["short"], {"short", "blogs"})


def test_real_chatter_is_told_from_real_news(data_dir):
    tweets = pd.read_parquet(data_dir / "crisis6" / "short.parquet")
    on, off = (list(tweets.text[(tweets.label == "off-topic") == is_off]) for is_off in (False, True))
    model = fit_texts({"short": on[::8]})[0].model
    model = calibrated(model, rows(model, on[::8]))
    flagged = [np.mean([one is not False for one in weak(model, some)]) for some in (on[1::8], off[::8])]
    assert flagged[0] < 0.12 < 0.8 < flagged[1]
