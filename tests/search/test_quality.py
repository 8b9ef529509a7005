"""Floors on real corpora, for one seed. benchmarks/quality.py measures them all."""

from dataclasses import replace

import pytest

from benchmarks.corpora import Case
from benchmarks.lifecycle import rightly_named
from benchmarks.quality import HEADINGS, measure
from tests.in_process import fit_texts


def figures(data_dir, case):
    return dict(zip(HEADINGS, measure(data_dir, case, seed=0), strict=True))


@pytest.mark.parametrize(
    ("name", "n_classes", "floor", "floor_alone"), [("papers3", 3, 0.52, 0.21), ("bbc", 5, 0.53, 0.18)]
)
def test_long_documents_help_and_nothing_collapses_without_them(data_dir, name, n_classes, floor, floor_alone):
    paired, alone = figures(data_dir, Case(name, name, name)), figures(data_dir, Case(name, name))
    assert paired["NMI"] >= floor
    assert paired["NMI"] > alone["NMI"] >= floor_alone
    assert n_classes / 2 <= paired["Clusters"] <= 2 * n_classes


def test_the_surer_half_of_the_texts_is_purer(data_dir):
    sources, classes = Case("bbc", "bbc", "bbc").load(data_dir, seed=0)
    rows = fit_texts(sources)[1].slice(0, len(classes)).to_pandas().assign(truth=classes).dropna(subset="cluster")
    is_right = rows.truth == rows.groupby("cluster").truth.transform(lambda own: own.mode()[0])
    is_surer = rows.probability > rows.probability.median()
    assert is_right[is_surer].mean() > is_right[~is_surer].mean() + 0.1


def test_unrelated_articles_do_little_harm(data_dir):
    case = Case("tweet89", "tweet89")
    alone = figures(data_dir, case)["NMI"]
    assert alone >= 0.89
    assert figures(data_dir, replace(case, long_from="bbc"))["NMI"] >= alone - 0.02


def test_three_pinned_articles_keep_each_name_on_its_topic(data_dir):
    # A lost name takes a fifth of the right answers with it. The seed picks the articles, and some are off their topic.
    assert min(rightly_named(data_dir, "tweets_news5", seed, n_pins=3) for seed in range(7)) > 0.68
