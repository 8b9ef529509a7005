"""The adaptive method as the loop sees it: a search, then exact sweeps over every document."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive import exact, means
from ddmafs_spark.core.adaptive.doubts import warnings_about
from ddmafs_spark.core.adaptive.exactly import close_extras, single_out
from ddmafs_spark.core.adaptive.misfits import gather_misfits
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.start import sample_sizes, search_sample, vague_clusters
from ddmafs_spark.core.adaptive.weights import learn_pulls
from ddmafs_spark.core.adaptive.widening import widen
from ddmafs_spark.core.counts import Counts, sweep
from ddmafs_spark.core.data import Corpus
from ddmafs_spark.core.labels import count_labelled
from ddmafs_spark.core.loop import trace_row
from ddmafs_spark.core.results import Fit, Parameters, TraceRow
from ddmafs_spark.errors import UserError

# Sweeps over every document: those left out of the averages, and the fewest and the most that the trace may ask for.
BURN_IN, LEAST_SWEEPS, MOST_SWEEPS = 3, 10, 40
# The chain has settled when the mean log likelihood of this many sweeps gains less than this share on those before.
WINDOW, SETTLED = 3, 0.002
# What scores are divided by to give probabilities, in short and in long sources: a text's words are not independent.
TEMPERATURES = 3.0, 20.0


@dataclass(frozen=True)
class AdaptiveState:
    """The chain, and sums over the sweeps after burn-in.

    Attributes:
        pulls: (S,) κ.
        usual_score: a short text's mean log lift a word, in the search.
        clarity: see `Search.clarity`.
        n_sweeps: sweeps over every document so far.
    """

    prior: Prior
    pulls: np.ndarray
    parameters: Parameters
    omega: float
    usual_score: float
    clarity: float
    lift_sum: np.ndarray
    theta_sum: np.ndarray
    gamma_sum: np.ndarray
    n_summed: int = 0
    n_sweeps: int = 0


class Adaptive:
    """The default method. docs/model.md explains it."""

    state_type = AdaptiveState

    def __init__(self, corpus: Corpus, settings: ModelSettings) -> None:
        self.corpus, self.settings = corpus, settings
        self.burn_in = min(BURN_IN, (settings.iterations or LEAST_SWEEPS) - 1)
        n_short = int(corpus.n_documents[~corpus.is_long].sum())
        self.is_sampled = bool((sample_sizes(corpus, settings.search_size) < corpus.n_documents).any())
        if (asked := settings.n_clusters) and asked > n_short:
            raise UserError(f"--n-clusters {asked} is more than the {n_short:,} distinct short texts. Lower it.")
        if asked and asked < corpus.n_named:
            raise UserError(f"--n-clusters {asked} is fewer than the {corpus.n_named} named clusters. Raise it.")

    def start(self) -> tuple[AdaptiveState, list[TraceRow]]:
        """Search a sample."""
        search = search_sample(self.corpus, self.settings, draws.generator(self.settings.seed, 0))
        search.sweep(moving=1.0)
        usual_score = search.ballot.score[search.is_short].sum() / search.voters.lengths[search.is_short].sum()
        parameters = means.from_tally(search.tally, search.prior, self.settings.alpha)
        if self.is_sampled and not self.settings.n_clusters:
            parameters = parameters.take(np.flatnonzero(~vague_clusters(search)))
        pulls = learn_pulls(search.tally.documents, self.corpus.is_long, self.settings.alpha)
        state = AdaptiveState(
            search.prior, pulls, parameters, 0.5, float(usual_score), search.clarity(), *_sums(parameters)
        )
        return state, [replace(row, iteration=number) for number, row in enumerate(search.trace, 1)]

    def step(self, state: AdaptiveState, iteration: int) -> tuple[AdaptiveState, TraceRow]:
        """One exact sweep. After the first, a corpus that was sampled refits its prior and may gain clusters."""
        rng, corpus = draws.generator(self.settings.seed, iteration), self.corpus
        counts = corpus.engine.run(sweep, (state.parameters, draws.salt(rng)))
        if state.n_sweeps <= self.burn_in:
            state = _summing_afresh(state)
        fixed = exact.Fixed.of(state.prior, state.pulls, self.settings.alpha)
        draw = exact.update(rng, state.parameters, state.omega, counts, fixed, state.lift_sum)
        gamma, phase = draw.parameters.is_discriminative, "burn-in" if state.n_sweeps < self.burn_in else "sample"
        state = replace(
            state,
            parameters=draw.parameters,
            omega=draw.omega,
            theta_sum=state.theta_sum + np.exp(draw.parameters.log_weights),
            gamma_sum=state.gamma_sum + gamma,
            n_summed=state.n_summed + 1,
            n_sweeps=state.n_sweeps + 1,
        )
        if self.is_sampled and state.n_sweeps == 1 and phase == "burn-in":
            prior, parameters = widen(rng, corpus, self.settings, state.prior, counts, state.usual_score)
            state = replace(state, prior=prior, parameters=parameters)
        return state, trace_row(iteration, phase, draw.log_likelihood, counts.documents, corpus.is_long, gamma)

    def steps_left(self, state: AdaptiveState, trace: Sequence[TraceRow]) -> int:
        """Stop once the log likelihood has stopped rising."""
        if self.settings.iterations or state.n_sweeps < LEAST_SWEEPS:
            return (self.settings.iterations or LEAST_SWEEPS) - state.n_sweeps
        earlier, later = np.reshape([row.log_likelihood for row in trace[-2 * WINDOW :]], (2, WINDOW)).mean(axis=1)
        return int(later - earlier > SETTLED * abs(later) and state.n_sweeps < MOST_SWEEPS)

    def finish(self, state: AdaptiveState) -> Fit:
        """Average the lifts, θ and γ, and keep the clusters that then win a document."""
        corpus, settings, gamma_mean = self.corpus, self.settings, state.gamma_sum / state.n_summed
        log_weights = np.log(np.maximum(state.theta_sum / state.n_summed, 1e-30))
        gamma = (gamma_mean > settings.sigma) | (not corpus.n_documents[corpus.is_long].any())
        parameters = means.from_lifts(state.lift_sum / np.float32(state.n_summed), log_weights, gamma, state.prior)
        parameters, counts = self._as_many_as_asked(parameters, state.usual_score)
        used = np.flatnonzero(counts.documents.any(axis=0) | (np.arange(parameters.n_components) < corpus.n_named))
        is_bound = not settings.n_clusters and state.parameters.n_components >= settings.cluster_limit
        limit = settings.cluster_limit if is_bound else None
        return Fit(
            parameters.take(used),
            np.arange(len(used), dtype=np.int32),
            counts.evidence().take(used),
            gamma_mean,
            np.where(corpus.is_long, *TEMPERATURES[::-1]),
            {
                "beta": state.prior.beta,
                "trust": state.prior.trust,
                "omega": float(gamma_mean.mean()),
                "clarity": state.clarity,
            },
            warnings_about(counts.documents, corpus.is_long, state.clarity, limit, settings.n_clusters),
        )

    def _as_many_as_asked(self, parameters: Parameters, usual_score: float) -> tuple[Parameters, Counts]:
        counts, asked = self._count_labels(parameters), self.settings.n_clusters
        if asked is None:
            return parameters, counts
        sizes = self._short_sizes(counts)
        parameters = close_extras(parameters, sizes, asked, self.corpus.n_named)
        if np.count_nonzero(sizes) < asked:
            misfits = gather_misfits(self.corpus.engine, parameters, usual_score, max(self.settings.search_size, asked))
            parameters = single_out(parameters, misfits, sizes, asked)
        return parameters, counts if np.count_nonzero(sizes) == asked else self._count_labels(parameters)

    def _count_labels(self, parameters: Parameters) -> Counts:
        every, temperature = np.arange(parameters.n_components, dtype=np.int32), np.ones(len(parameters.is_long))
        return self.corpus.engine.run(count_labelled, (parameters, every, temperature))

    def _short_sizes(self, counts: Counts) -> np.ndarray:
        return counts.documents[~self.corpus.is_long].sum(axis=0)


def _sums(parameters: Parameters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = parameters.log_lift.shape
    return np.zeros(shape, np.float32), np.zeros_like(parameters.log_weights), np.zeros(shape[0])


def _summing_afresh(state: AdaptiveState) -> AdaptiveState:
    lift_sum, theta_sum, gamma_sum = _sums(state.parameters)
    return replace(state, lift_sum=lift_sum, theta_sum=theta_sum, gamma_sum=gamma_sum, n_summed=0)
