"""The pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.paper.chain import Chain

# For each line, the NMI of each run at each number of long documents.
Curves = Mapping[str, Mapping[int, Sequence[float]]]


def draw_curves(path: Path, panels: Mapping[str, Curves]) -> None:
    """NMI by the number of long documents: the mean, and a band from the worst run to the best."""
    figure, (row,) = _grid(1, len(panels), width=10 / max(len(panels), 2))
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        for name, curve in curves.items():
            runs = np.array(list(curve.values()))
            axes.plot(list(curve), runs.mean(axis=1), marker="o", label=name)
            axes.fill_between(list(curve), runs.min(axis=1), runs.max(axis=1), alpha=0.2)
        axes.set(title=title, xlabel="Long documents", ylabel="NMI of the short texts", ylim=(0, None))
        axes.legend()
    figure.savefig(path)


def draw_traces(path: Path, chains: Mapping[str, Chain]) -> None:
    """Figures 3 to 5, a row for each method."""
    figure, grid = _grid(len(chains), 4)
    columns = {
        "nmi": "Fig. 3: NMI",
        "n_discriminative": "Fig. 4: discriminative words",
        "k_short": "Fig. 5: $K_S$",
        "log_likelihood": "Fig. 5: log likelihood",
    }
    for row, (method, chain) in zip(grid, chains.items(), strict=True):
        for axes, (column, title) in zip(row, columns.items(), strict=True):
            _trace(axes, chain, column)
            axes.set_title(title)
        row[0].set(ylabel=method, ylim=(0, 1.03))
    figure.savefig(path)


def draw_labels(path: Path, chains: Mapping[str, Chain]) -> None:
    """Figures 6 and 7: each document's cluster, with the documents in the order of their true clusters."""
    figure, grid = _grid(len(chains), 2, width=5, height=2.2)
    for row, (method, chain) in zip(grid, chains.items(), strict=True):
        titles = "Fig. 6: short texts", "Fig. 7: long documents"
        for axes, title, (truth, found) in zip(row, titles, chain.labels.values(), strict=True):
            order = np.argsort(truth, kind="stable")
            axes.scatter(np.arange(len(order)), found[order], c=truth[order], s=6, cmap="tab10", vmin=0, vmax=9)
            axes.set(title=title, xlabel="Documents, by true cluster", ylabel=f"{method}: cluster")
    figure.savefig(path)


def draw_settings(path: Path, panels: Mapping[str, Mapping[str, Chain]]) -> None:
    """Figures 8 to 11 and their like: a trace of NMI for each value of a setting."""
    figure, grid = _grid(2, len(panels) // 2)
    for axes, (title, chains) in zip(grid.flat, panels.items(), strict=True):
        for value, chain in chains.items():
            _trace(axes, chain, "nmi", value)
        axes.set(title=title, ylim=(0, 1.03))
        axes.legend()
    figure.savefig(path)


def _trace(axes: Axes, chain: Chain, column: str, name: str | None = None) -> None:
    rows = chain.trace.dropna(subset=column)
    axes.plot(rows.iteration, rows[column], linewidth=1, label=name)
    axes.set_xlabel("Iteration")


def _grid(rows: int, columns: int, width: float = 2.9, height: float = 2.7) -> tuple[Figure, np.ndarray]:
    figure = Figure((width * columns, height * rows), dpi=90, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)
