"""The one loop that runs every method."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ddmafs_spark.core.results import Fit, TraceRow

State = TypeVar("State")

# A cluster is tiny among the short texts, or the long documents, if it has less than this share of the largest one's.
TINY_SHARE = 0.05


class Method(Protocol[State]):
    """A sampler, made from a `Corpus` and `ModelSettings`.

    A state is a dataclass of arrays, numbers, strings, booleans, tuples of strings and such dataclasses, so that it
    can be saved. All that a step needs is in the state: a run that is resumed from one goes on as if unbroken.
    """

    state_type: type[State]

    def start(self) -> tuple[State, list[TraceRow]]:
        """Make the first state, and a row for each iteration that it took, numbered from 1."""

    def step(self, state: State, iteration: int) -> tuple[State, TraceRow]:
        """Sweep over every document once. The arrays of `state` may be reused."""

    def steps_left(self, state: State, trace: Sequence[TraceRow]) -> int:
        """How many more steps are expected; 0 ends the run."""

    def finish(self, state: State) -> Fit:
        """Turn the last state into a fit."""


@dataclass(frozen=True)
class Position(Generic[State]):
    """How far a run has come."""

    state: State
    trace: list[TraceRow]


def run(
    method: Method[Any],
    resume: Position[Any] | None = None,
    watch: Callable[[Position[Any], int], None] = lambda position, steps_left: None,
) -> tuple[Fit, list[TraceRow]]:
    """Run a method to its end. `watch` sees the position and the steps left, before each step and after the last."""
    position = resume or Position(*method.start())
    state, trace = position.state, list(position.trace)
    del position
    while True:
        steps_left = method.steps_left(state, trace)
        watch(Position(state, trace), steps_left)
        if steps_left <= 0:
            return method.finish(state), trace
        started = time.perf_counter()
        state, row = method.step(state, len(trace) + 1)
        trace.append(replace(row, seconds=time.perf_counter() - started))


def count_clusters(documents: np.ndarray, is_long: np.ndarray) -> dict[str, int]:
    """K*, K_S and K_L, and the last two without the tiny clusters, from (S, K) numbers of documents."""
    found = {"k": int(np.count_nonzero(documents.sum(axis=0)))}
    for name, sizes in ("k_short", documents[~is_long].sum(axis=0)), ("k_long", documents[is_long].sum(axis=0)):
        used = sizes[sizes > 0]
        least = TINY_SHARE * used.max(initial=0)
        found[name], found[f"{name}_large"] = len(used), int(np.count_nonzero(used >= least))
    return found


def trace_row(
    iteration: int, phase: str, log_likelihood: float, documents: np.ndarray, is_long: np.ndarray, gamma: np.ndarray
) -> TraceRow:
    """Describe one iteration, from its (S, K) numbers of documents and its γ."""
    clusters = count_clusters(documents, is_long)
    return TraceRow(iteration, phase, float(log_likelihood), n_discriminative=int(gamma.sum()), **clusters)
