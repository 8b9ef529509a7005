"""Take each of `adaptive`'s changes out in turn, and print what that does to NMI with the number of clusters inferred.

python -m benchmarks.ablation DATA --work WORK
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.corpora import PAIRED, TABLES, Case
from benchmarks.harness import Runs, parser, print_table, spread
from benchmarks.quality import measure


@dataclass(frozen=True)
class Without:
    """Names under `core.adaptive` with what stands in for them, and settings. Some only matter with long documents."""

    patches: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    needs_long: bool = False


def _no_pulls(documents: np.ndarray, *_: Any) -> np.ndarray:
    return np.zeros(len(documents))


def _nothing(*_: Any) -> None:
    pass


CHANGES = {
    "A background for each source": Without({"prior.RATIO_PRIOR": 1e12}, needs_long=True),
    "A prior that follows frequency": Without({"prior.SHAPE_POWER": 0.0}),
    "Learned β (else 0.1)": Without({"prior.FIRST_BETA": 0.1, "search.learn_beta": lambda *_: 0.1}),
    "Tied weights, κ": Without({"method.learn_pulls": _no_pulls, "weights.learn_pulls": _no_pulls}, needs_long=True),
    "Learned ω (else 0.01)": Without({"exact._logit": lambda _: math.log(0.01 / 0.99)}, needs_long=True),
    "Word weights, w": Without({"tally.WEIGHT_POWER": 0.0}),
    "Trust": Without({"search.TRUST": (1.0, 1.0)}, needs_long=True),
    "The power of 1.5": Without({f"{module}.SHARPNESS": 1.0 for module in ("prior", "votes", "search", "exact")}),
    "A word counts once": Without(settings={"raw_counts": True}),
    "Four votes (else one)": Without({"votes.VOTES": 1, "search.VOTES": 1}),
    "Splits": Without({"start.refine": _nothing}),
    "Broadening": Without({"start.broaden": _nothing}),
}
# Two changes are meant for cases that the usual corpora lack. A sample of 30 texts is noisy, so these take more seeds.
OWN_CASES = {
    "Tied weights, κ": [Case(f"{name}, 30 short texts", name, name, n_short=30) for name in PAIRED],
    "Trust": [Case(f"tweet89, with the long documents of {name}", "tweet89", name) for name in ("bbc", "papers3")],
}
OWN_SEEDS = 10


def nmi_without(folder: Path, case: Case, change: str | None, seed: int) -> float:
    """One fit."""
    without = CHANGES[change] if change else Without()
    with ExitStack() as stack:
        for name, value in without.patches.items():
            stack.enter_context(patch(f"ddmafs_spark.core.adaptive.{name}", value))
        return measure(folder, case, seed, **without.settings)[0]


def rows_of(runs: Runs, changes: list[str]) -> Iterator[list[str]]:
    """The whole method's NMI on each corpus, and then how much higher that is than without each change."""
    cases = TABLES["inferred"]

    def scores(change: str | None) -> np.ndarray:
        matters = [change and (case.corpus in PAIRED or not CHANGES[change].needs_long) for case in cases]
        calls = [
            (runs.data, case, change if is_taken_out else None, seed)
            for case, is_taken_out in zip(cases, matters, strict=True)
            for seed in runs.seeds
        ]
        means = np.reshape(runs.map(nmi_without, calls), (len(cases), -1)).mean(axis=1)
        return np.append(means, means.mean())

    whole = scores(None)
    yield ["NMI with all", *(f"{x:.3f}" for x in whole)]
    for change in changes:
        yield [change, *(f"{x:+.3f}" if x else "" for x in whole - scores(change))]


def own_rows_of(runs: Runs, changes: list[str]) -> Iterator[list[str]]:
    """NMI with and without a change on the cases that it is meant for, and the difference, seed by seed."""
    for change in changes:
        for case in OWN_CASES.get(change, ()):
            whole, without = (
                np.array(runs.map(nmi_without, [(runs.data, case, taken_out, seed) for seed in range(OWN_SEEDS)]))
                for taken_out in (None, change)
            )
            yield [change, case.title, f"{whole.mean():.3f}", f"{without.mean():.3f}", spread(whole - without)]


if __name__ == "__main__":
    options = parser(__doc__, CHANGES, seeds=3).parse_args()
    titles = [case.title for case in TABLES["inferred"]]
    print_table(["What it earns", *titles, "Mean"], rows_of(Runs.of(options), options.parts))
    print_table(["Change", "Case", "With", "Without", "It earns"], own_rows_of(Runs.of(options), options.parts))
