"""An update, from the earlier counts and a batch's blocks to the next parameters."""

from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive.learning import learn_prior
from ddmafs_spark.core.adaptive.posterior_mean import mean_parameters
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.adaptive.tuning import TUNING
from ddmafs_spark.core.counts import count
from ddmafs_spark.core.data import Corpus
from ddmafs_spark.core.evidence import Evidence
from ddmafs_spark.core.labels import count_labelled
from ddmafs_spark.core.results import Fit, Parameters, TraceRow, renumbered
from ddmafs_spark.core.sample import draw_sample
from ddmafs_spark.core.search.merge_costs import MergeCosts
from ddmafs_spark.core.search.moves import Level
from ddmafs_spark.core.search.sampling import sample_sizes, seed_documents
from ddmafs_spark.core.threads import ThreadEngine
from ddmafs_spark.core.update import splits, turnover
from ddmafs_spark.core.update.placing import UNPLACED, placed
from ddmafs_spark.core.update.search import Folding


@dataclass(frozen=True)
class Earlier:
    """A fit, over the batch's vocabulary and sources. Its last `n_opened` components are empty, for new names.

    Attributes:
        prior: with the word counts of `evidence`.
        price: what it must cost to merge a new topic into another, for it to live.
        broader: (L - 1, K - n_opened) the components' ancestors in the tree that the user sees.
        scored: likewise, those that a text is scored against on its way down. Edits move the first, and not these.
        is_held: (K,) components that the user has named, muted or merged. They neither merge nor retire.
        freshness: (K,) before this batch.
    """

    evidence: Evidence
    prior: Prior
    is_discriminative: np.ndarray
    price: float
    broader: np.ndarray
    scored: np.ndarray
    is_held: np.ndarray
    freshness: np.ndarray
    n_opened: int = 0


@dataclass(frozen=True)
class Folded:
    """The next fit. `kept`, `merged` and `parents` count the earlier components first, and then the born ones.

    Attributes:
        kept: the component that each of the next fit's was.
        broader: (L - 1, kept) their ancestors, numbered on from the earlier ones.
        merged: for a component that was pooled into another, that one.
        parents: for a born component that split from an earlier one, that one.
        batch_sizes: the batch's documents in each of the next fit's components.
    """

    parameters: Parameters
    evidence: Evidence
    prior: Prior
    kept: np.ndarray
    broader: np.ndarray
    merged: dict[int, int]
    parents: dict[int, int]
    batch_sizes: np.ndarray
    n_refused: int
    trace: list[TraceRow]


def fold(earlier: Earlier, batch: Corpus, settings: ModelSettings, rng: np.random.Generator) -> Folded:
    """Search the batch beside the earlier counts, count it under the topics that stay, and place the new ones."""
    earlier, n_known = _seeded(earlier, batch), len(earlier.is_held)
    search, level = _search(earlier, batch, settings, rng)
    sizes, prior = level.counts.documents.sum(axis=0), level.prior
    freshness = earlier.freshness + sizes[:n_known] / sizes.sum()
    is_open = turnover.make_room(sizes, freshness, earlier.is_held, settings.cluster_limit)
    means = mean_parameters(search.tally(level), prior, settings.alpha)
    means = replace(means, log_weights=np.where(is_open, means.log_weights, -np.inf))
    counted = search.engine.run(count_labelled, means)

    born = n_known + np.flatnonzero(counted.documents[:, n_known:].any(axis=0))
    found = splits.find_splits(Tally.of(earlier.evidence, prior), Tally.of(counted, prior), born)
    before = splits.hand_down(earlier.evidence.widened(len(sizes)), counted, found)
    # Less than one document is left of a topic that has faded away.
    stays = is_open & (np.pad(earlier.is_held, (0, len(sizes) - n_known)) | ((before + counted).documents.sum(0) >= 1))
    merged = _merges(earlier, before + counted, prior, stays, counted)
    stays[list(merged)] = False

    into, kept = np.where(stays, np.cumsum(stays) - 1, -1), np.flatnonzero(stays)
    into[list(merged)] = into[list(merged.values())]
    before, counted = (one.regrouped(into, len(kept)) for one in (before, counted))
    total, parents = before + counted, {child: parent for child, (parent, _) in found.items()}
    prior = replace(prior, word_counts=total.word_counts)
    broader, scored = (
        placed(
            _inherited(rows, parents, len(sizes))[:, kept],
            before,
            counted,
            prior,
            len(earlier.scored),
            rows.max(1, initial=0) + 1,
        )
        for rows in (earlier.broader, earlier.scored)
    )
    return Folded(
        parameters=_parameters(total, prior, renumbered(scored), earlier.is_discriminative, settings.alpha),
        evidence=total,
        prior=prior,
        kept=kept,
        broader=broader,
        merged=merged,
        parents=parents,
        batch_sizes=counted.documents.sum(axis=0),
        n_refused=int(np.count_nonzero(~is_open[n_known:])),
        trace=[replace(row, iteration=number) for number, row in enumerate(search.trace, 1)],
    )


def birth_price(fit: Fit) -> float:
    """The merge cost that keeps new topics about as fine as the fit's finest, which the user may have chosen."""
    used, prior = np.flatnonzero(fit.evidence.documents.any(axis=0)), Prior.of_fit(fit)
    if len(used) < 2:
        return TUNING.merge_limit
    merges, cheapest = MergeCosts(Tally.of(fit.evidence.take(used), prior), prior), np.full(len(used), np.inf)
    pairs = merges.near_pairs()
    np.minimum.at(cheapest, pairs[0], merges.costs(pairs))
    # A fit that was forced to be fine must not let noise found topics.
    close = max(float(np.quantile(cheapest, TUNING.close_pairs)), TUNING.merge_limit / 2)
    return float(np.clip(TUNING.merge_limit, close / 2, close))


def _seeded(earlier: Earlier, batch: Corpus) -> Earlier:
    """Give each seeded component one short text of its seed words, which keeps it on them."""
    shape = len(batch.is_long), batch.n_words, len(earlier.is_held), batch.n_dimensions
    return replace(earlier, evidence=earlier.evidence + count(seed_documents(batch), lambda block: block.pins, shape))


def _search(
    earlier: Earlier, batch: Corpus, settings: ModelSettings, rng: np.random.Generator
) -> tuple[Folding, Level]:
    prior = replace(earlier.prior, word_counts=earlier.prior.word_counts + batch.word_counts)
    prior = replace(prior, word_weights=prior.scaled(prior.word_weights))
    engine, known = batch.engine, earlier.evidence
    if (sample_sizes(batch, settings.search_size) >= batch.n_documents).all():
        # A sweep of a small batch takes less time than a job takes to start.
        engine = ThreadEngine(draw_sample(batch, batch.n_documents.tolist(), draws.salt(rng)))
    # Long documents raise all merge costs, so a price that was set with them is too high for a batch that has none.
    lacks_long = known.documents[batch.is_long].any() and not batch.n_documents[batch.is_long].any()
    limit = min(earlier.price, TUNING.merge_limit) if lacks_long else earlier.price
    search = Folding(engine, rng, known.n_components, known=known, limit=limit)
    level = Level(known.times(0), prior, *np.zeros((2, known.n_components)))
    return search, search.search(level, int(batch.n_documents.sum()))


def _merges(earlier: Earlier, total: Evidence, prior: Prior, stays: np.ndarray, counted: Evidence) -> dict[int, int]:
    """A new name goes to an earlier topic that it resembles. Of two earlier ones that are alike, the smaller goes."""
    n_known, sizes, limit = len(earlier.is_held), total.documents.sum(axis=0), min(earlier.price, TUNING.merge_limit)
    merges = MergeCosts(Tally.of(total, prior), prior, are_settled=True)
    is_free = stays & np.pad(~earlier.is_held, (0, len(stays) - n_known))
    opened = np.arange(n_known - earlier.n_opened, n_known)
    named = turnover.pair_off(merges, opened[sizes[opened] > 0], is_free, limit)
    is_free[list(named.values())] = False
    # Half of what a birth must exceed, so that no pair is split and joined by turns.
    alike = turnover.pair_off(merges, np.flatnonzero(is_free & counted.documents.any(axis=0)), is_free, limit / 2)
    return named | dict(pair if sizes[pair[0]] <= sizes[pair[1]] else pair[::-1] for pair in alike.items())


def _inherited(broader: np.ndarray, parents: dict[int, int], n_components: int) -> np.ndarray:
    """The ancestors of all components, where a split has those of its parent and any other new one has none."""
    broader = np.pad(broader, ((0, 0), (0, n_components - broader.shape[1])), constant_values=UNPLACED)
    broader[:, list(parents)] = broader[:, list(parents.values())]
    return broader


def _parameters(total: Evidence, prior: Prior, scored: np.ndarray, gamma: np.ndarray, alpha: float) -> Parameters:
    """The posterior means of the components, below those of each scored level, which fits the prior to itself."""
    levels, below = [mean_parameters(Tally.of(total, prior), prior, alpha, gamma)], np.arange(total.n_components)
    for row in scored[::-1]:
        counts = total.regrouped(row, row.max() + 1)
        tally = Tally.of(counts, prior)
        prior = learn_prior(tally, mean_parameters(tally, prior, alpha), prior)
        levels[0] = replace(levels[0], parents=row[np.unique(below, return_index=True)[1]])
        levels, below = [mean_parameters(Tally.of(counts, prior), prior, alpha, gamma), *levels], row
    return Parameters.stacked(levels)
