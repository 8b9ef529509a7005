"""From the sample to the whole corpus, after the first sweep over it."""

from dataclasses import replace

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.core.adaptive import means
from ddmafs_spark.core.adaptive.births import find_births, tally_founders
from ddmafs_spark.core.adaptive.misfits import gather_misfits
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Lifts, Tally, learn_word_weights
from ddmafs_spark.core.counts import Counts
from ddmafs_spark.core.data import Block, Corpus
from ddmafs_spark.core.results import Parameters

# Births start from at most these shares of `search_size` and of the short texts. More finds rarer topics.
MISFITS_OF_SAMPLE, MISFITS_OF_CORPUS = 0.25, 0.05


def widen(
    rng: np.random.Generator, corpus: Corpus, settings: ModelSettings, prior: Prior, counts: Counts, usual_score: float
) -> tuple[Prior, Parameters]:
    """Add clusters for topics that the sample missed, and weigh the words by the counts of every document."""
    tables = [table.dense() for table in counts.words]
    founders = _founders(rng, corpus, settings, Tally.of(tables, counts.documents, prior), prior, usual_score)

    def tally_under(prior: Prior) -> Tally:
        known = Tally.of(tables, counts.documents, prior)
        return known.beside(tally_founders(founders, prior)) if sum(map(len, founders)) else known

    tally = tally_under(prior)
    prior = replace(prior, word_weights=learn_word_weights(tally, Lifts.of(tally, prior), prior))
    del tally
    return prior, means.from_tally(tally_under(prior), prior, settings.alpha)


def _founders(
    rng: np.random.Generator, corpus: Corpus, settings: ModelSettings, known: Tally, prior: Prior, usual_score: float
) -> list[Block]:
    room = 0 if settings.n_clusters else settings.cluster_limit - known.words.shape[1]
    if not room:
        return []
    n_short = corpus.n_documents[~corpus.is_long].sum()
    n_misfits = 1 + int(min(MISFITS_OF_SAMPLE * settings.search_size, MISFITS_OF_CORPUS * n_short))
    misfits = gather_misfits(corpus.engine, means.from_tally(known, prior, settings.alpha), usual_score, n_misfits)
    return [block.take(np.flatnonzero(block.pins < room)) for block in find_births(rng, misfits, known, prior)]
