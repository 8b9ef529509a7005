"""The synthetic corpora of Yan et al. 2017, section 5.1, whose clusters and discriminative words are known."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

N_WORDS, N_DISCRIMINATIVE, SHORT_LENGTH, LONG_LENGTH = 6000, 2000, 15, 2000
DISCRIMINATIVE_SHARE, CONCENTRATION = 0.6, 0.5


@dataclass(frozen=True)
class SyntheticCorpus:
    """Document-word counts, the true clusters, and which words are discriminative."""

    short: sp.csr_matrix
    long: sp.csr_matrix
    short_labels: np.ndarray
    long_labels: np.ndarray
    is_discriminative: np.ndarray


def paper_corpus(
    seed: int = 0, *, n_short: int = 600, n_long: int = 2400, k_short: int = 5, k_long: int = 6
) -> SyntheticCorpus:
    """Draw the paper's first corpus. Its second has n_short=450, n_long=1200, k_short=4 and k_long=3."""
    rng, n_clusters = np.random.default_rng(seed), max(k_short, k_long)
    is_discriminative = np.arange(N_WORDS) < N_DISCRIMINATIVE
    topics, background = np.zeros((n_clusters, N_WORDS)), np.zeros(N_WORDS)
    topics[:, is_discriminative] = rng.dirichlet(np.full(N_DISCRIMINATIVE, CONCENTRATION), n_clusters)
    background[~is_discriminative] = rng.dirichlet(np.ones(N_WORDS - N_DISCRIMINATIVE))

    short_labels = rng.choice(rng.permutation(n_clusters)[:k_short], n_short)
    short = rng.multinomial(SHORT_LENGTH, topics[short_labels])
    long_labels = rng.choice(rng.permutation(n_clusters)[:k_long], n_long)
    mixed = DISCRIMINATIVE_SHARE * topics + (1 - DISCRIMINATIVE_SHARE) * background
    long = rng.multinomial(LONG_LENGTH, mixed[long_labels])
    return SyntheticCorpus(sp.csr_matrix(short), sp.csr_matrix(long), short_labels, long_labels, is_discriminative)
