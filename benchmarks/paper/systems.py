"""The rivals of the paper's Table 2, each with a few settings to choose from."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Case
from benchmarks.harness import Runs, nmi
from benchmarks.rivals.dlda import topic_mixtures
from benchmarks.rivals.gsdmm import gsdmm
from benchmarks.rivals.kmeans import k_means, tf_idf
from benchmarks.rivals.stcc import deep_features
from benchmarks.tokens import Tokens, load_tokens

# The paper gives its rivals 2, 3 and 10 clusters where there are 3 classes.
TOLD = {"too few": 2 / 3, "right K": 1, "too many": 10 / 3}
# GSDMM's upper bound, which is the paper's K.
UPPER_BOUND = 30
# Settings are chosen on a seed that is not reported.
TUNING_SEED = 1000

# For each number of clusters that a system is told, or for "", the NMI and the clusters found.
Scores = dict[str, tuple[float, int]]


@dataclass(frozen=True)
class System:
    """`find` gives vectors for k-means or, if the system is not told K, clusters. The short texts come first."""

    find: Callable[..., Any]
    grid: dict[str, tuple[float, ...]]
    is_told: bool = True


def _hellinger(tokens: Tokens, seed: int, **settings: Any) -> np.ndarray:
    return np.sqrt(topic_mixtures(tokens, seed, **settings))


_PRIORS = {"alpha": (0.1,), "beta": (0.03, 0.1, 0.3, 1.0)}
SYSTEMS = {
    "KMEANS(s)": System(lambda tokens, seed: tf_idf(tokens.short), {}),
    "KMEANS": System(lambda tokens, seed: tf_idf(tokens.merged), {}),
    "GSDMM(s)": System(
        lambda tokens, seed, **priors: gsdmm(_alone(tokens), UPPER_BOUND, seed, **priors), _PRIORS, False
    ),
    "GSDMM": System(lambda tokens, seed, **priors: gsdmm(tokens.merged, UPPER_BOUND, seed, **priors), _PRIORS, False),
    "STCC(s)": System(deep_features, {"bits": (3, 8, 24), "epochs": (3, 12)}),
    "DLDA": System(_hellinger, {"n_topics": (3, 8, 24), "other": (0.2, 0.8)}),
}


def _alone(tokens: Tokens) -> Any:
    """The short texts over their own words, since the prior's weight grows with the vocabulary."""
    return tokens.short[:, tokens.short.getnnz(axis=0) > 0]


def score_system(folder: Path, corpus: str, name: str, settings: dict[str, float], seed: int) -> Scores:
    """One run."""
    (tokens, classes), system = load_tokens(folder, Case(corpus, corpus, corpus)), SYSTEMS[name]
    found, n_classes = system.find(tokens, seed, **settings), len(set(classes))
    told = {"right K": 1} if seed == TUNING_SEED else TOLD
    labellings = (
        {title: k_means(found, round(share * n_classes), seed) for title, share in told.items()}
        if system.is_told
        else {"": found}
    )
    short = {title: clusters[: len(classes)] for title, clusters in labellings.items()}
    return {title: (nmi(classes, clusters), len(set(clusters))) for title, clusters in short.items()}


def tuned(runs: Runs, corpus: str, name: str) -> dict[str, float]:
    """The settings with the best NMI on this corpus. Only the rivals see labels in this way."""
    grid = SYSTEMS[name].grid
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    scores = runs.map(score_system, [(runs.data, corpus, name, choice, TUNING_SEED) for choice in choices])
    return choices[int(np.argmax([max(one.values())[0] for one in scores]))]
