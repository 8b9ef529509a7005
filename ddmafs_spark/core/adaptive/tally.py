"""Weighted counts by cluster, and the posterior mean of the lifts that they imply."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.arithmetic import F32, log
from ddmafs_spark.core.jit import compiled

# A word's weight is its information to this power. More follows keywords; less hears every word.
WEIGHT_POWER = 0.5
# No word weighs less than this share of the mean, so that a word that was misjudged can still be heard.
LEAST_WEIGHT = 0.02
# The prior's mass over a cluster's, and the range of β. More mutes rare words; less lets chance words bind texts.
PRIOR_SHARE, LEAST_BETA, MOST_BETA = 0.5, 0.1, 1.0


@dataclass(frozen=True)
class Tally:
    """Counts by cluster. A source's words count for its strength.

    Attributes:
        words: (V, K) float32, N, pooled over the sources.
        tokens: (S, K) T, the sum of the words' weights.
        documents: (S, K) documents.
    """

    words: np.ndarray
    tokens: np.ndarray
    documents: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[np.ndarray], documents: np.ndarray, prior: Prior) -> "Tally":
        """Weigh each source's (V, K) table of raw counts."""
        words, tokens = np.zeros(tables[0].shape, F32), np.zeros(documents.shape)
        for source, (table, strength) in enumerate(zip(tables, prior.strengths, strict=True)):
            words += np.multiply(table, strength, dtype=F32)
            tokens[source] = strength * weighted_totals(table, prior.word_weights)
        return cls(words, tokens, documents.astype(np.float64))

    def beside(self, other: "Tally") -> "Tally":
        """These clusters, and then the other's."""
        pairs = (self.words, other.words), (self.tokens, other.tokens), (self.documents, other.documents)
        return Tally(*(np.hstack(pair) for pair in pairs))


@dataclass(frozen=True)
class Lifts:
    """The posterior mean of the lifts.

    Attributes:
        log_lift: (V, K) float32, log r.
        log_normalisers: (S, K), the log of each source's sum of background times lift.
    """

    log_lift: np.ndarray
    log_normalisers: np.ndarray

    @classmethod
    def of(cls, tally: Tally, prior: Prior) -> "Lifts":
        """With every γ at 1."""
        log_lift = np.empty_like(tally.words)
        return cls(log_lift, np.log(_mean_lifts(_arrays(tally, prior), prior.backgrounds.astype(F32), log_lift)))


def learn_word_weights(tally: Tally, lifts: Lifts, prior: Prior) -> np.ndarray:
    """Weigh each word by what it tells of a document's cluster, beyond what the document's source tells.

    Without that condition, the words that mark a source would weigh most, and the clusters would become the sources.
    """
    shares = (tally.tokens + 1e-6) / (tally.tokens + 1e-6).sum(axis=1, keepdims=True)
    scales = np.exp(-lifts.log_normalisers)
    information = _information(_arrays(tally, prior), (shares * scales).astype(F32), lifts.log_normalisers.astype(F32))
    use = prior.strengths[:, None] * prior.word_counts + 1e-9
    weights = np.maximum((use * information).sum(axis=0) / use.sum(axis=0), 1e-6) ** WEIGHT_POWER
    return np.maximum(prior.scaled(weights), F32(LEAST_WEIGHT))


def learn_beta(tally: Tally, prior: Prior, least: float = LEAST_BETA) -> float:
    """The β at which the prior weighs a set share of the typical short text's cluster, or of the mean one."""
    sizes = tally.documents[~prior.is_long].sum(axis=0) + 1e-9
    masses = tally.tokens.sum(axis=0)
    # If the long documents sit apart, as pinned ones do, a weak prior would let the short texts stay apart from them.
    typical_mass = max(np.exp(np.average(np.log1p(masses), weights=sizes)), masses.mean())
    return float(np.clip(PRIOR_SHARE * typical_mass * prior.beta / prior.mass, least, MOST_BETA))


def _arrays(tally: Tally, prior: Prior) -> tuple[np.ndarray, ...]:
    rates = prior.frequency * prior.mass, prior.frequency * prior.ratios
    return tally.words, *(array.astype(F32) for array in (tally.tokens, prior.shape, *rates))


@compiled
def weighted_totals(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights @ table`, without a copy of the table and in a fixed order."""
    totals = np.zeros(table.shape[1])
    for v in range(len(weights)):
        weight = np.float64(weights[v])
        for k in range(len(totals)):
            totals[k] += weight * table[v, k]
    return totals


@compiled
def _lifts_of_word(arrays: tuple[np.ndarray, ...], v: int, out: np.ndarray) -> None:
    words, tokens, shape, prior_rates, source_rates = arrays
    prior_rate, prior_count = prior_rates[v], shape[v]
    for k in range(len(out)):
        out[k] = prior_rate
    for s in range(len(tokens)):
        rate = source_rates[s, v]
        for k in range(len(out)):
            out[k] += rate * tokens[s, k]
    for k in range(len(out)):
        out[k] = (words[v, k] + prior_count) / out[k]


@compiled
def _mean_lifts(arrays: tuple[np.ndarray, ...], backgrounds: np.ndarray, log_lift: np.ndarray) -> np.ndarray:
    n_words, n_clusters = log_lift.shape
    lifts, normalisers = np.empty(n_clusters, F32), np.zeros((len(backgrounds), n_clusters))
    for v in range(n_words):
        _lifts_of_word(arrays, v, lifts)
        for k in range(n_clusters):
            log_lift[v, k] = log(lifts[k])
        for s in range(len(backgrounds)):
            background = backgrounds[s, v]
            for k in range(n_clusters):
                normalisers[s, k] += background * lifts[k]
    return normalisers


@compiled
def _information(arrays: tuple[np.ndarray, ...], scales: np.ndarray, log_normalisers: np.ndarray) -> np.ndarray:
    """(S, V) the divergence of p(cluster | word, source) from p(cluster | source)."""
    n_words, n_clusters = arrays[0].shape
    lifts, logs = np.empty(n_clusters, F32), np.empty(n_clusters, F32)
    information = np.empty((len(scales), n_words))
    for v in range(n_words):
        _lifts_of_word(arrays, v, lifts)
        for k in range(n_clusters):
            logs[k] = log(lifts[k])
        for s in range(len(scales)):
            total, moment = F32(0), F32(0)
            for k in range(n_clusters):
                share = scales[s, k] * lifts[k]
                total += share
                moment += share * (logs[k] - log_normalisers[s, k])
            information[s, v] = moment / total - log(total)
    return information
