"""Floors on real corpora, for one seed. benchmarks/quality.py measures them all."""

from dataclasses import replace

import pytest

from benchmarks.corpora import Case
from benchmarks.lifecycle import rightly_named
from benchmarks.quality import HEADINGS, measure


def figures(data_dir, case):
    return dict(zip(HEADINGS, measure(data_dir, case, seed=0), strict=True))


@pytest.mark.parametrize(
    ("name", "n_classes", "floor", "floor_alone"), [("papers3", 3, 0.52, 0.21), ("bbc", 5, 0.53, 0.18)]
)
def test_long_documents_help_and_nothing_collapses_without_them(data_dir, name, n_classes, floor, floor_alone):
    paired, alone = figures(data_dir, Case(name, name, name)), figures(data_dir, Case(name, name))
    assert paired["NMI"] >= floor > alone["NMI"] >= floor_alone
    assert n_classes / 2 <= paired["Clusters"] <= 2 * n_classes
    assert paired["Purity, surer half"] > paired["Other half"] + 0.1


def test_unrelated_articles_do_little_harm(data_dir):
    case = Case("tweet89", "tweet89")
    alone = figures(data_dir, case)["NMI"]
    assert alone >= 0.89
    assert figures(data_dir, replace(case, long_from="bbc"))["NMI"] >= alone - 0.02


def test_three_pinned_articles_keep_each_name_on_its_topic(data_dir):
    # From a wholly random start, some of these seeds lose a name, and with it a fifth of the right answers.
    assert min(rightly_named(data_dir, "tweets_news5", seed, n_pins=3) for seed in range(4)) > 0.68
