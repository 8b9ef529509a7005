"""Take each part of `adaptive` out in turn, or move a constant, and print what that does to NMI.

python -m benchmarks.ablation DATA --work WORK

The corpora are scored in two groups, so that a value which suits one can be judged on the other.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.corpora import FIRST, TABLES, Case
from benchmarks.harness import Runs, parser, print_table
from benchmarks.quality import HEADINGS, measure
from ddmafs_spark.mixture import tuning


@dataclass(frozen=True)
class Change:
    """Constants of `TUNING`, names of the package with what stands in for them, and settings."""

    tuning: dict[str, float] = field(default_factory=dict)
    patches: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


CHANGES = {
    "β fixed at 0.1": Change(patches={"mixture.posterior.fitting_beta": lambda *_: 0.1}),
    "No weights of words": Change(patches={"mixture.posterior._word_weights": lambda *given: given[2].word_weights}),
    "One background for all sources": Change({"ratio_prior": 1e12}),
    "No trust": Change({"least_trust": 1.0}),
    "No births": Change(patches={"search.births.grow": lambda _, level, __: (level, False)}),
    "Every repeat of a word counts": Change(settings={"raw_counts": True}),
    **{
        f"`{name}` {value}": Change({name: value})
        for name, values in {
            "sharpness": (1.0, 2.0),
            "size_power": (0.6, 0.8),
            "momentum": (0.0,),
            "merge_threshold": (0.15, 0.4),
        }.items()
        for value in values
    },
}


def score_with(folder: Path, case: Case, name: str | None, seed: int) -> float:
    """One fit's NMI."""
    change = CHANGES[name] if name else Change()
    # Through its module, since another process is sent a copy of each object that this function names.
    with patch.dict(vars(tuning.TUNING), change.tuning), ExitStack() as stack:
        for target, value in change.patches.items():
            stack.enter_context(patch(f"ddmafs_spark.{target}", value))
        return measure(folder, case, seed, **change.settings)[HEADINGS.index("NMI")]


def rows_of(runs: Runs, groups: list[list[Case]], names: list[str]) -> Iterator[list[str]]:
    """The mean score of each group with the defaults, and then what each change adds to it."""

    def means(name: str | None) -> np.ndarray:
        calls = [(runs.data, case, name, seed) for group in groups for case in group for seed in runs.seeds]
        scores = np.reshape(runs.map(score_with, calls), (-1, len(runs.seeds)))
        return np.array([*map(np.mean, np.split(scores, [len(groups[0])])), scores.mean()])

    defaults = means(None)
    yield ["Defaults", *(f"{x:.3f}" for x in defaults)]
    for name in names:
        yield [name, *(f"{x:+.3f}" for x in means(name) - defaults)]


if __name__ == "__main__":
    options = parser(__doc__, CHANGES, seeds=1).parse_args()
    groups = [TABLES["inferred"][: len(FIRST)], TABLES["inferred"][len(FIRST) :]]
    print_table(["Change", "First eight", "Other five", "All"], rows_of(Runs.of(options), groups, options.parts))
