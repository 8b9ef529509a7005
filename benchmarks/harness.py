"""What the benchmarks share: their flags, runs that can be resumed, and Markdown tables."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn.metrics import normalized_mutual_info_score

Result = TypeVar("Result")

# A cluster is counted if it holds this share of the short texts.
LEAST_SHARE = 0.001


@dataclass(frozen=True)
class Runs:
    """Calls functions side by side. With a `work` folder, each result is kept there and never computed again."""

    data: Path
    work: Path | None
    seeds: range
    processes: int

    @classmethod
    def of(cls, options: argparse.Namespace) -> "Runs":
        """From the flags of `parser`."""
        return cls(options.data, options.work, range(options.seeds), options.processes)

    def map(self, function: Callable[..., Result], calls: Iterable[Sequence[Any]]) -> list[Result]:
        """The function's result for each list of arguments."""
        kept = Memory(self.work, verbose=0).cache(function)
        return Parallel(self.processes, batch_size=1)(delayed(kept)(*arguments) for arguments in calls)

    def each_seed(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """The function's result for each seed, which is its last argument."""
        return self.map(function, [(*arguments, seed) for seed in self.seeds])


def parser(description: str | None, parts: Iterable[str], seeds: int, processes: int = 2) -> argparse.ArgumentParser:
    """The flags of a benchmark that has these parts."""
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path, help="a folder for each corpus, with short.parquet and maybe long.parquet")
    flags.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    flags.add_argument("--work", type=Path, help="keep each run here, so that the command resumes; empty it to rerun")
    flags.add_argument("--seeds", type=int, default=seeds)
    flags.add_argument("--processes", type=int, default=processes)
    return flags


def nmi(classes: Any, clusters: Any) -> float:
    """Normalised by the geometric mean. Unassigned texts, -1, count as one cluster."""
    return float(normalized_mutual_info_score(classes, clusters, average_method="geometric"))


def count_found(clusters: np.ndarray) -> int:
    """The clusters that hold `LEAST_SHARE` of the texts."""
    return int(np.count_nonzero(np.bincount(clusters[clusters >= 0]) >= LEAST_SHARE * len(clusters)))


def spread(values: Iterable[float], digits: int = 3) -> str:
    """The mean and the standard deviation."""
    found = np.array(list(values), float)
    return f"{found.mean():.{digits}f} ± {found.std(ddof=len(found) > 1):.{digits}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
