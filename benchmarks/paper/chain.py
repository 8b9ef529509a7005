"""One run on a synthetic corpus, with the short texts' NMI followed along the chain."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import nmi
from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.corpus.corpus_stats import corpus_stats
from ddmafs_spark.mixture import loop
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import label, likeliest
from ddmafs_spark.mixture.paper import Paper
from ddmafs_spark.mixture.partition import sample_components, sweep
from ddmafs_spark.search import schedule
from ddmafs_spark.search.sweep import Search
from ddmafs_spark.synthetic import N_WORDS, paper_corpus

# The paper's sampler has its NMI taken at every tenth sweep.
STRIDES = {"paper": 10, "adaptive": 1}


@dataclass(frozen=True)
class Chain:
    """The final figures, the trace, and the true and the found clusters of each source."""

    figures: dict[str, float]
    trace: pd.DataFrame
    labels: dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass
class _Watching:
    """An engine that also keeps the short texts' z of each sweep."""

    blocks: list[Block]
    draws: list[np.ndarray] = field(default_factory=list)

    def run(self, task: Callable[..., Any], parameters: Any) -> Any:
        if task is sweep:
            self.draws.append(sample_components(self.blocks[0], *parameters))
        return task(self.blocks, parameters)


def run_chain(recipe: dict[str, int], values: dict[str, Any], seed: int) -> Chain:
    """Draw a corpus from the seed, and fit it. `recipe` goes to `paper_corpus`, and `values` are settings."""
    made, settings = paper_corpus(seed, **recipe), ModelSettings(seed=seed, **values)
    engine = _Watching([Block.of(made.short, 0), Block.of(made.long, 1)])
    totals, is_long, e_step = corpus_stats(engine.blocks, (2, N_WORDS)), np.array([False, True]), Search.e_step
    corpus = Corpus(engine, is_long, totals.documents, totals.word_counts, totals.log_coefficient)

    # Two searches run side by side, and the trace is of one. Its rows are known by their log likelihoods.
    searched: dict[float, float] = {}

    def recording(search: Search, given: Any) -> Any:
        def watch(row: loop.TraceRow) -> None:
            searched[row.log_likelihood] = nmi(made.short_labels, likeliest(engine.blocks[0], given.means))
            search.watch(row)

        return e_step(replace(search, watch=watch), given)

    run = loop.Run()
    with patch.object(Search, "e_step", recording):
        fit = Paper(corpus, settings).fit(run) if settings.method == "paper" else schedule.fit(corpus, settings, run)
    trace, stride = pd.DataFrame(run.trace), STRIDES[settings.method]
    trace["nmi"] = trace.log_likelihood.map(searched).astype(float)
    # The paper's first sweep only deals out the documents, and has no row.
    swept = trace.index[trace.phase != "search"]
    trace.loc[swept[::stride], "nmi"] = [nmi(made.short_labels, z) for z in engine.draws[-len(swept) :: stride]]
    cluster_of = fit.paths[fit.level][fit.leaf_of]
    found = [
        cluster_of[label(block, fit.parameters, fit.leaf_of, fit.temperature).component] for block in engine.blocks
    ]
    labels = {"short": (made.short_labels, found[0]), "long": (made.long_labels, found[1])}
    chosen = fit.parameters.is_discriminative
    n_right = (chosen & made.is_discriminative).sum()
    figures = {
        "nmi": nmi(*labels["short"]),
        "nmi_long": nmi(*labels["long"]),
        **loop.count_clusters(fit.counts.regrouped(cluster_of, cluster_of.max() + 1).documents, is_long),
        "words": chosen.sum(),
        "precision": n_right / max(chosen.sum(), 1),
        "recall": n_right / made.is_discriminative.sum(),
    }
    return Chain(figures, trace, labels)
