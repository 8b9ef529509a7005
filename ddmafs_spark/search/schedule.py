"""The default method from start to end. docs/method/model.md explains it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.kernels import draws
from ddmafs_spark.mixture.chain import Chain, sweeps_left
from ddmafs_spark.mixture.data import Corpus
from ddmafs_spark.mixture.labels import count_labelled
from ddmafs_spark.mixture.loop import Run
from ddmafs_spark.mixture.parameters import Fit, renumbered
from ddmafs_spark.mixture.posterior import spread_by_words, temperatures
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.mixture.threads import side_by_side
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.births import grow, grow_fully, settle, settle_anew
from ddmafs_spark.search.diagnostics import warnings_about
from ddmafs_spark.search.fixed_k import as_many_as
from ddmafs_spark.search.floods import find_floods, set_aside, with_floods
from ddmafs_spark.search.levels import recommended, with_finer_levels, without_unused
from ddmafs_spark.search.merges import Bounds, merge_cheap, merge_path, without_small
from ddmafs_spark.search.sample import Sample
from ddmafs_spark.search.sweep import Level, Search
from ddmafs_spark.search.tree import TopicVectors, broader_levels

SEARCHING, SWEEPING, DIVIDING = "Step 1 of 3, searching", "Step 2 of 3, sweeping all texts", "Step 3 of 3, finer topics"
# About what a new start or a round of births takes, with its merges.
ROUND_SWEEPS = 2 * TUNING.first_sweeps


@dataclass(frozen=True)
class Found:
    """What the search has found so far.

    Attributes:
        level: the one that the sample recommends, and `agreement` the AMI of the two searches there.
        finest: the search's finest level, and `n_in_sample` how many topics it had on the sample.
        target: the number of topics that was sought, or 0 if it is inferred.
        is_growing: whether all texts may yet hold more topics than `finest`.
    """

    level: Level
    agreement: float
    finest: Level
    n_in_sample: int
    target: int
    is_growing: bool = False

    @property
    def is_thin(self) -> bool:
        """Whether the sample showed only a few of the topics that all texts have."""
        return self.finest.n_holding > TUNING.least_spacing * self.n_in_sample

    @property
    def wants_finest(self) -> bool:
        """Whether the sample was too thin to choose by, or left no room for a level between its choice and its finest.

        A sample leans to broad topics, since it has few texts for each of the narrow ones.
        """
        return TUNING.least_spacing**2 * self.level.n_holding > self.n_in_sample or self.is_thin


@dataclass(frozen=True)
class Sampling:
    """The exact sweeps so far, and what the search said of their level."""

    chain: Chain
    clarity: float
    agreement: float
    target: int
    is_thin: bool


def fit(corpus: Corpus, settings: ModelSettings, run: Run) -> Fit:
    """Search for the recommended level, sample it exactly, and build the other levels around it."""
    if (asked := settings.n_clusters) and asked > corpus.n_short:
        raise UserError(f"--n-clusters {asked} is more than the {corpus.n_short:,} distinct short texts. Lower it.")
    sample = Sample.of(corpus, settings.search_size, settings.seed)
    floods = find_floods(corpus, sample.short(corpus.is_long), (asked or settings.cluster_limit) // 2)
    rest, flood_counts = set_aside(corpus, floods)
    if len(floods):
        sample = Sample.of(rest, settings.search_size, settings.seed)

    state = run.resumed(Sampling) or run.keep(_search(rest, sample, settings, len(floods), run))
    run.begin(SWEEPING, sweeps_left(state.chain, settings, run.trace))
    while sweeps_left(state.chain, settings, run.trace):
        state = run.keep(replace(state, chain=state.chain.swept(rest, settings, run)))

    chain = state.chain
    gamma = (chain.gamma_mean > settings.sigma) | (not corpus.n_documents[corpus.is_long].any())
    level = with_floods(Level.of(chain.mean_counts, chain.prior), flood_counts)
    parameters = level.means(settings.alpha, gamma)
    counts = corpus.engine.run(count_labelled, parameters)
    if state.target:
        parameters, counts = as_many_as(corpus, settings, parameters, counts, state.target + len(floods))
    parameters, counts = without_unused(parameters, counts)
    # The agreement on a sample says little of topics that were then searched for in all texts.
    agreement = state.agreement if sample.is_whole else 1
    warnings = warnings_about(counts.documents, corpus, settings, state.clarity, agreement)

    run.begin(DIVIDING)
    broader, prior = broader_levels(TopicVectors.of(counts, level.prior.word_weights)), level.prior
    # A sample that could not show these topics cannot show finer ones.
    if not state.is_thin:
        below = Search(sample.engine() if sample.is_whole else rest.engine, run.rng(settings.seed), above=parameters)
        parameters, counts, prior = with_finer_levels(below, corpus, sample, settings, counts, prior)

    paths = np.vstack([broader[:, parameters.paths[0]], parameters.paths])
    learned = {"omega": float(chain.gamma_mean.mean()), "clarity": state.clarity, "agreement": state.agreement}
    about = chain.gamma_mean, temperatures(corpus.is_long), prior.learned | learned, warnings
    return Fit(parameters, paths[-1], counts, *about, broader=renumbered(paths[:-1]), level=len(broader))


def _search(corpus: Corpus, sample: Sample, settings: ModelSettings, n_floods: int, run: Run) -> Sampling:
    """Find the recommended level on the driver and, if that has only a sample, go on among all texts."""
    bounds, is_sampled = Bounds(1, settings.cluster_limit - n_floods), not sample.is_whole

    def on_all(n_sweeps: int = 0) -> Search:
        """Begin a step among all texts that takes about so many sweeps."""
        run.begin(SWEEPING, n_sweeps + TUNING.last_sweeps + (settings.iterations or TUNING.least_exact_sweeps))
        return Search(corpus.engine, run.rng(settings.seed), run.add)

    found = run.resumed(Found)
    if not found:
        target = settings.n_clusters - n_floods if settings.n_clusters else 0
        found = _search_twice(corpus, sample, settings.seed, bounds.most, target, run)
        found = run.keep(
            _carried_over(on_all(ROUND_SWEEPS), corpus, found, bounds) if is_sampled and not target else found
        )
    while found.is_growing:
        finest = grow(on_all(ROUND_SWEEPS), found.finest, bounds)[0]
        # These sweeps are dear, so the new topics must be many, and explain clearly more than it costs to name them.
        is_growing = TUNING.slack * found.finest.n_topics < finest.n_topics < bounds.most
        is_growing &= finest.net_gain > found.finest.net_gain + TUNING.least_gain
        found = run.keep(replace(found, finest=finest, is_growing=is_growing))
    if is_sampled and found.wants_finest:
        found = replace(found, level=found.finest)

    if settings.resolution != 1 and not found.target:
        target = max(1, round(min(settings.resolution * found.level.n_holding, bounds.most, corpus.n_short)))
        found = _search_twice(corpus, sample, settings.seed, bounds.most, target, run)
    level = found.level
    if is_sampled:
        level = on_all().sweeps(level, TUNING.last_sweeps) if found.target else _sizes_heard(on_all(), level)
    chain = Chain.start(level.prior, level.means(settings.alpha), level.counts)
    return Sampling(chain, found.level.clarity, found.agreement, found.target, found.is_thin)


def _search_twice(corpus: Corpus, sample: Sample, seed: int, most_topics: int, target: int, run: Run) -> Found:
    """Two searches of the sample, side by side, which agree only where the texts decide. The first is traced."""
    run.begin(SEARCHING)
    texts = sample.short(corpus.is_long, TUNING.judged_texts)
    prior = replace(Prior.of(corpus.word_counts, corpus.is_long), least_spread=spread_by_words(texts, corpus.n_words))
    n_first = min(math.ceil(TUNING.first_topics * math.sqrt(len(sample))), TUNING.most_first_topics)
    n_first = max(n_first, target + min(TUNING.spare_topics * target, TUNING.most_first_topics))

    def path(search: Search) -> list[Level]:
        level = settle(search, corpus, prior, n_first)
        for _ in range(TUNING.retries):
            if level.n_holding < target:
                search = replace(search, fineness=TUNING.retry_fineness * search.fineness)
                level = settle(search, corpus, prior, n_first)
        level = merge_cheap(search, level, Bounds(target or 1, most_topics))
        if level.n_holding > target:
            level = grow_fully(search, level, Bounds(target or 1, most_topics))
        return merge_path(search, level, target or 2)

    first, second = (Search(sample.engine(), draws.generator(seed, 0, number), is_bold=True) for number in (1, 2))
    level, finest, agreement = recommended(side_by_side(path, (replace(first, watch=run.add), second)), texts, target)
    return Found(level, agreement, finest if not target else level, finest.n_holding, target)


def _carried_over(search: Search, corpus: Corpus, found: Found, bounds: Bounds) -> Found:
    """What births among all texts start from, if they need any."""
    if found.finest.clarity >= TUNING.clear_alone and found.agreement >= TUNING.least_agreement:
        return replace(found, finest=found.level, is_growing=True) if found.wants_finest else found
    # The sample was too thin to show the topics, and a new start finds them in fewer sweeps than births do.
    # It has some to spare, so births need follow only if those stand too.
    n_expected = max(found.n_in_sample, math.isqrt(corpus.n_documents.sum()))
    n_first = min(math.ceil(TUNING.slack * n_expected), bounds.most)
    finest = merge_cheap(search, settle_anew(search, corpus, found.level.prior, n_first), bounds)
    return replace(found, finest=finest, is_growing=n_expected < finest.n_topics < bounds.most)


def _sizes_heard(search: Search, level: Level) -> Level:
    """Sweeps in which the topics' sizes count, which empties those that only gathered vague texts.

    Plain topics keep their sizes, and need only the first few.
    """
    heard = search.sweeps(level, TUNING.sweeps, hears_sizes=True)
    if heard.entropy < level.entropy - TUNING.least_gain:
        heard = search.sweeps(without_small(search, heard, 1), TUNING.last_sweeps - TUNING.sweeps, hears_sizes=True)
    return without_small(search, heard, 1)
