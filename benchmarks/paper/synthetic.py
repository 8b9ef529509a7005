"""Section 5.1: the synthetic corpora."""

from pathlib import Path
from typing import Any

from benchmarks.harness import Runs, print_table, spread
from benchmarks.paper import figures
from benchmarks.paper.chain import Chain, run_chain
from ddmafs_spark.config.model import ModelSettings

METHODS = "paper", "adaptive"
FIRST, SECOND = {"n_long": 2400}, {"n_short": 450, "n_long": 1200, "k_short": 4, "k_long": 3}
N_LONG = 0, 100, 400, 1200, 2400
# Each figure's heading, and its digits.
FIGURES = {
    "nmi": ("NMI, short", 3),
    "nmi_long": ("NMI, long", 3),
    "k_short": ("K_S", 1),
    "k_short_large": ("K_S, not tiny", 1),
    "k_long": ("K_L", 1),
    "k_long_large": ("K_L, not tiny", 1),
    "words": ("Discriminative words", 0),
    "precision": ("Their precision", 2),
    "recall": ("Their recall", 2),
}
# `adaptive` learns β and ω, and has no λ or R.
SETTINGS = {
    "Fig. 8: α": ("paper", "alpha", (0.1, 1.0, 10.0)),
    "Fig. 9: β": ("paper", "beta", (0.1, 1.0, 10.0)),
    "Fig. 10: λ": ("paper", "background_prior", (0.1, 1.0, 10.0)),
    "Fig. 11: ω": ("paper", "omega", (0.01, 0.1, 1.0)),
    "K": ("paper", "max_clusters", (10, 30, 60)),
    "R": ("paper", "metropolis_steps", (20, 200, 2000)),
    "adaptive: α": ("adaptive", "alpha", (0.1, 1.0, 10.0)),
    "adaptive: K": ("adaptive", "max_clusters", (10, 30, 1000)),
}


def both_corpora(runs: Runs, _: Path) -> None:
    """The final figures on each corpus."""
    recipes = {"first": FIRST, "first with 100 long": {"n_long": 100}, "second": SECOND}
    columns = {
        f"`{method}`, {name}": runs.each_seed(run_chain, recipe, {"method": method})
        for name, recipe in recipes.items()
        for method in METHODS
    }
    rows = [
        [heading, *(spread((chain.figures[name] for chain in chains), digits) for chains in columns.values())]
        for name, (heading, digits) in FIGURES.items()
    ]
    print_table(["", *columns], rows)


def by_long_documents(runs: Runs, folder: Path) -> None:
    """Figure 2."""
    curves = {
        method: {
            n_long: [
                chain.figures["nmi"] for chain in runs.each_seed(run_chain, {"n_long": n_long}, {"method": method})
            ]
            for n_long in N_LONG
        }
        for method in METHODS
    }
    rows = [[f"`{method}`", *map(spread, curve.values())] for method, curve in curves.items()]
    print_table(["Long documents", *map("{:,}".format, N_LONG)], rows)
    figures.draw_curves(folder / "paper-curve.png", {"Fig. 2: the first synthetic corpus": curves})


def typical_run(runs: Runs, folder: Path) -> None:
    """Figures 3 to 7, from the run with the median NMI."""
    typical = {}
    for method in METHODS:
        chains = sorted(runs.each_seed(run_chain, FIRST, {"method": method}), key=lambda chain: chain.figures["nmi"])
        typical[method] = chains[len(chains) // 2]
    figures.draw_traces(folder / "paper-traces.png", typical)
    figures.draw_labels(folder / "paper-labels.png", typical)


def by_settings(runs: Runs, folder: Path) -> None:
    """Figures 8 to 11, and K and R: one run for each value, as in the paper."""
    calls = [(title, value, _changed(*row[:2], value)) for title, row in SETTINGS.items() for value in row[2]]
    chains = runs.map(run_chain, [(FIRST, values, 0) for _, _, values in calls])
    panels: dict[str, dict[str, Chain]] = {title: {} for title in SETTINGS}
    for (title, value, _), chain in zip(calls, chains, strict=True):
        panels[title][f"{value:g}"] = chain
    rows = [
        [title, ", ".join(panel), ", ".join(f"{chain.figures['nmi']:.2f}" for chain in panel.values())]
        for title, panel in panels.items()
    ]
    print_table(["Setting", "Values", "Final NMI"], rows)
    figures.draw_settings(folder / "paper-settings.png", panels)


def _changed(method: str, name: str, value: float) -> dict[str, Any]:
    """The settings, with a default left out so that the run which has it already is used again."""
    defaults = ModelSettings(method=method)
    is_default = value == (defaults.cluster_limit if name == "max_clusters" else getattr(defaults, name))
    return {"method": method} if is_default else {"method": method, name: value}
