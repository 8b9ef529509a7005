"""An update, from the earlier counts and a batch's blocks to the next parameters."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive import means
from ddmafs_spark.core.adaptive.merging import PRICE_LIMIT, Pricer
from ddmafs_spark.core.adaptive.misfits import gather_misfits
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.start import sample_sizes
from ddmafs_spark.core.adaptive.tally import Lifts
from ddmafs_spark.core.adaptive.weights import mean_log_weights
from ddmafs_spark.core.data import Block, Corpus
from ddmafs_spark.core.labels import count_labelled, label
from ddmafs_spark.core.results import Evidence, Fit, Parameters, TraceRow
from ddmafs_spark.core.sample import draw_sample
from ddmafs_spark.core.update import evidence, splits, turnover
from ddmafs_spark.core.update.search import Folding, trial_clusters

# Two earlier clusters merge below this share of the price that a new one must exceed. More renumbers more often.
MERGE_SHARE = 0.5
# The worst-fitting texts that join the sample of a large batch, as a share of it. More finds rarer topics.
MISFIT_SHARE = 0.25
# What a word that is new counts for in that choice, where the prior would favour it. Less picks more mere rarities.
UNSEEN_LOG_LIFT = -2.0
# A fit's close pairs are this share of its clusters, each with its nearest. A new cluster may be this much closer.
# Less of either lets updates make a model finer than it was fitted.
CLOSE_PAIRS, LEEWAY = 0.2, 0.6
# The lowest price, as a share of the usual one. Less lets noise found clusters in a fit that was forced to be fine.
LEAST_PRICE = 0.25


@dataclass(frozen=True)
class Earlier:
    """A fit, over the batch's vocabulary and sources. Its last `n_opened` components are empty, for new names.

    Attributes:
        prior: with the word counts of `evidence`.
        price: what it must cost to merge a new cluster into another, for it to live.
        is_held: (K,) components that the user has named, muted or merged. They neither merge nor retire.
        freshness: (K,) before this batch.
    """

    evidence: Evidence
    prior: Prior
    is_discriminative: np.ndarray
    price: float
    is_held: np.ndarray
    freshness: np.ndarray
    n_opened: int = 0


@dataclass(frozen=True)
class Folded:
    """The next fit. `kept`, `merged` and `parents` count the earlier components first, and then the born ones.

    Attributes:
        kept: the component that each of the next fit's was.
        merged: for a component that was pooled into another, that one.
        parents: for a born component that split from an earlier one, that one.
        batch_sizes: the batch's documents in each of the next fit's components.
    """

    parameters: Parameters
    evidence: Evidence
    prior: Prior
    kept: np.ndarray
    merged: dict[int, int]
    parents: dict[int, int]
    batch_sizes: np.ndarray
    n_refused: int
    trace: list[TraceRow]


def fold(earlier: Earlier, batch: Corpus, settings: ModelSettings, rng: np.random.Generator) -> Folded:
    """Search a sample of the batch beside the earlier counts, and then count all of it in one pass."""
    earlier, n_known = _seeded(earlier, batch), len(earlier.is_held)
    search = _search(earlier, batch, settings, rng)
    sizes, prior = search.batch_sizes(), search.prior
    freshness = earlier.freshness + sizes[:n_known] / sizes.sum()
    is_open = turnover.make_room(sizes, freshness, earlier.is_held, settings.cluster_limit)
    counted = _count(batch, means.from_tally(search.tally, prior, settings.alpha), is_open)

    born = n_known + np.flatnonzero(counted.documents[:, n_known:].any(axis=0))
    found = splits.find_splits(evidence.tally(earlier.evidence, prior), evidence.tally(counted, prior), born)
    total = evidence.added(splits.hand_down(evidence.widened(earlier.evidence, len(sizes)), counted, found), counted)
    # Less than one document is left of a topic that has faded away.
    stays = is_open & (np.pad(earlier.is_held, (0, len(sizes) - n_known)) | (total.documents.sum(axis=0) >= 1))
    merged = _merges(earlier, total, prior, stays, counted)
    stays[list(merged)] = False

    into = np.where(stays, np.cumsum(stays) - 1, -1)
    into[list(merged)] = into[list(merged.values())]
    total, counted = (evidence.regrouped(one, into, int(stays.sum())) for one in (total, counted))
    prior = replace(prior, word_counts=evidence.word_counts(total))
    return Folded(
        parameters=parameters_of(total, prior, earlier.is_discriminative, settings.alpha),
        evidence=total,
        prior=prior,
        kept=np.flatnonzero(stays),
        merged=merged,
        parents={child: parent for child, (parent, _) in found.items()},
        batch_sizes=counted.documents.sum(axis=0),
        n_refused=int(np.count_nonzero(~is_open[n_known:])),
        trace=[replace(row, iteration=number) for number, row in enumerate(search.trace, 1)],
    )


def parameters_of(counts: Evidence, prior: Prior, gamma: np.ndarray, alpha: float) -> Parameters:
    """The posterior means. A word that is not discriminative takes its lifts from the short texts alone."""
    log_lift = Lifts.of(evidence.tally(counts, prior), prior).log_lift
    if not gamma.all():
        short = [table * (not is_long) for table, is_long in zip(counts.words, prior.is_long, strict=True)]
        alone = evidence.tally(evidence.from_tables(short, counts.documents), prior)
        log_lift[~gamma] = Lifts.of(alone, prior).log_lift[~gamma]
    log_weights = mean_log_weights(counts.documents, prior.is_long, alpha)
    return means.from_lifts(np.exp(log_lift, out=log_lift), log_weights, gamma, prior)


def birth_price(fit: Fit) -> float:
    """The price that keeps new clusters about as fine as the fit's own, which the user or the data may have chosen."""
    used, prior = np.flatnonzero(fit.evidence.documents.any(axis=0)), Prior.of_fit(fit)
    if len(used) < 2:
        return PRICE_LIMIT
    prices = Pricer(evidence.tally(fit.evidence.take(used), prior), prior).prices().min(axis=1)
    close = max(float(np.quantile(prices, CLOSE_PAIRS)), PRICE_LIMIT * LEAST_PRICE)
    return float(np.clip(PRICE_LIMIT, LEEWAY * close, close))


def _seeded(earlier: Earlier, batch: Corpus) -> Earlier:
    """Give each seeded component one short text of its seed words, which keeps it on them."""
    counts, source = earlier.evidence, int(batch.is_long.argmin())
    for component, words in batch.seed_words.items():
        tables, documents = list(counts.words), counts.documents.copy()
        tables[source] += sp.csr_matrix((np.ones(len(words)), (words, [component] * len(words))), tables[0].shape)
        documents[source, component] += 1
        counts = evidence.from_tables(tables, documents)
    return replace(earlier, evidence=counts)


def _search(earlier: Earlier, batch: Corpus, settings: ModelSettings, rng: np.random.Generator) -> Folding:
    prior = replace(earlier.prior, word_counts=earlier.prior.word_counts + batch.word_counts)
    prior = replace(prior, word_weights=prior.scaled(prior.word_weights))
    sample, known = _sample(earlier, batch, prior, settings, rng), earlier.evidence
    n_sampled, n_known = sum(map(len, sample)), len(earlier.is_held)
    # Beside a sample of the batch, the earlier counts stand at the same scale, but at no less than its size.
    scale = max(n_sampled / batch.n_documents.sum(), n_sampled / max(known.documents.sum(), 1))
    search = Folding(sample, prior, rng, evidence.faded(known, scale) if scale < 1 else known)
    trials = trial_clusters(sample, batch.is_long, rng)
    votes = n_known + trials.votes
    documents = search.documents
    for cluster, words in batch.seed_words.items():
        has_seed = np.logical_or.reduceat(np.isin(documents.words, words), documents.indptr[:-1])
        votes[has_seed & search.is_short] = cluster
    search.assign(votes, n_known + trials.n_clusters)
    # Long documents raise all prices, so a price that was set with them is too high for a batch that has none.
    lacks_long = known.documents[batch.is_long].any() and not batch.n_documents[batch.is_long].any()
    search.dissolve(min(earlier.price, PRICE_LIMIT) if lacks_long else earlier.price)
    return search


def _sample(
    earlier: Earlier, batch: Corpus, prior: Prior, settings: ModelSettings, rng: np.random.Generator
) -> list[Block]:
    """A block for each source. The misfits join a batch that is sampled, so that a rare new topic is seen."""
    sizes = sample_sizes(batch, settings.search_size)
    sample = draw_sample(batch, sizes.tolist(), draws.salt(rng))
    if not (sizes < batch.n_documents)[~batch.is_long].any():
        return sample
    parameters = parameters_of(earlier.evidence, prior, earlier.is_discriminative, settings.alpha)
    parameters.log_lift[~earlier.prior.word_counts.any(axis=0)] = UNSEEN_LOG_LIFT
    every, temperature = np.arange(parameters.n_components), np.ones(len(sample))
    scores = [label(one, parameters, every, temperature).score for one in sample if not batch.is_long[one.source]]
    usual = float(np.concatenate(scores).mean())
    misfits = gather_misfits(batch.engine, parameters, usual, int(MISFIT_SHARE * settings.search_size))
    return [
        Block.join([drawn, worst.take(np.flatnonzero(~np.isin(worst.keys, drawn.keys)))])
        for drawn, worst in zip(sample, misfits, strict=True)
    ]


def _count(batch: Corpus, parameters: Parameters, stays: np.ndarray) -> Evidence:
    closed = replace(parameters, log_weights=np.where(stays, parameters.log_weights, -np.inf))
    every, temperature = np.arange(len(stays), dtype=np.int32), np.ones(len(batch.is_long))
    return batch.engine.run(count_labelled, (closed, every, temperature)).evidence()


def _merges(earlier: Earlier, total: Evidence, prior: Prior, stays: np.ndarray, counted: Evidence) -> dict[int, int]:
    """A new name goes to an earlier cluster that it resembles. Of two earlier ones that are alike, the smaller goes."""
    n_known, sizes = len(earlier.is_held), total.documents.sum(axis=0)
    pricer = Pricer(evidence.tally(total, prior), prior)
    is_free = stays & np.pad(~earlier.is_held, (0, len(stays) - n_known))
    opened = np.arange(n_known - earlier.n_opened, n_known)
    named = turnover.pair_off(pricer, opened[sizes[opened] > 0], is_free, min(earlier.price, PRICE_LIMIT))
    is_free[list(named.values())] = False
    grown = np.flatnonzero(is_free & counted.documents.any(axis=0))
    alike = turnover.pair_off(pricer, grown, is_free, MERGE_SHARE * min(earlier.price, PRICE_LIMIT))
    return named | dict(pair if sizes[pair[0]] <= sizes[pair[1]] else pair[::-1] for pair in alike.items())
