"""What every method's loop shares: its trace, its random numbers, and the state that it can go on from."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ddmafs_spark.kernels import draws

State = TypeVar("State")

# A cluster is tiny among the short texts, or the long documents, if it has less than this share of the largest one's.
TINY_SHARE = 0.05


@dataclass(frozen=True)
class TraceRow:
    """One iteration. `phase` is search, burn-in or sample; the `_large` counts leave out the tiny clusters."""

    iteration: int
    phase: str
    log_likelihood: float
    k: int
    k_short: int
    k_long: int
    k_short_large: int
    k_long_large: int
    n_discriminative: int
    seconds: float = 0.0


@dataclass
class Run:
    """How far a fit has come. Given the `state` and `trace` of an interrupted run, it goes on as if unbroken.

    Attributes:
        state: the latest that the method kept: a dataclass of arrays, numbers, sparse tables and such records.
        stage: what it is doing, for a person to read, and `n_left` about how many sweeps that has left, if it is known.
        on_progress: sees the run as a stage begins, and after each sweep.
        on_keep: sees it whenever it could be resumed.
    """

    state: Any = None
    trace: list[TraceRow] = field(default_factory=list)
    stage: str = "Sampling"
    n_left: int | None = None
    on_progress: Callable[["Run"], None] = lambda run: None
    on_keep: Callable[["Run"], None] = lambda run: None
    _clock: float = field(default_factory=time.perf_counter)

    def resumed(self, kind: type[State]) -> State | None:
        """The state, if it is of this kind."""
        return self.state if isinstance(self.state, kind) else None

    def keep(self, state: State) -> State:
        """Mark a point that the run can go on from."""
        self.state = state
        self.on_keep(self)
        return state

    def rng(self, seed: int) -> np.random.Generator:
        """The random numbers for the steps from the next sweep on."""
        return draws.generator(seed, len(self.trace) + 1)

    def begin(self, stage: str, n_sweeps: int | None = None) -> None:
        """Say what comes next, and about how many sweeps it takes."""
        self.stage, self.n_left, self._clock = stage, n_sweeps, time.perf_counter()
        self.on_progress(self)

    def add(self, row: TraceRow, n_left: int | None = None) -> None:
        """Number and time a sweep. Unless `n_left` says otherwise, it was not the stage's last."""
        started, self._clock = self._clock, time.perf_counter()
        self.trace.append(replace(row, iteration=len(self.trace) + 1, seconds=self._clock - started))
        self.n_left = max(self.n_left - 1, 1) if n_left is None and self.n_left else n_left
        self.on_progress(self)


def count_clusters(documents: np.ndarray, is_long: np.ndarray) -> dict[str, int]:
    """K*, K_S and K_L, and the last two without the tiny clusters, from (S, K) numbers of documents."""
    found = {"k": int(np.count_nonzero(documents.sum(axis=0)))}
    for name, sizes in ("k_short", documents[~is_long].sum(axis=0)), ("k_long", documents[is_long].sum(axis=0)):
        used = sizes[sizes > 0]
        least = TINY_SHARE * used.max(initial=0)
        found[name], found[f"{name}_large"] = len(used), int(np.count_nonzero(used >= least))
    return found


def trace_row(
    phase: str, log_likelihood: float, documents: np.ndarray, is_long: np.ndarray, gamma: np.ndarray
) -> TraceRow:
    """Describe one sweep, from its (S, K) numbers of documents and its γ."""
    clusters = count_clusters(documents, is_long)
    return TraceRow(0, phase, float(log_likelihood), n_discriminative=int(gamma.sum()), **clusters)
