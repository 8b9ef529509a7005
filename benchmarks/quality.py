"""Score the default method on labelled corpora, from raw text, and print the tables of docs/quality.md.

python -m benchmarks.quality DATA [--parts inferred told]
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import LANGUAGES, TABLES, Case
from benchmarks.harness import Runs, count_found, parser, print_table
from ddmafs_spark.summary.agreement import agreement, contingency
from ddmafs_spark.workflows.in_process import fit_texts

HEADINGS = "NMI", "Worst NMI", "AMI", "Accuracy", "Clusters", "Purity, surer half", "Other half", "Mean probability"


def measure(folder: Path, case: Case, seed: int, **settings: Any) -> list[float]:
    """One fit's figures on the short texts, in the order of `HEADINGS`. Unassigned texts count as one cluster."""
    sources, classes = case.load(folder, seed)
    n_clusters = len(set(classes)) if case.told else None
    _, rows = fit_texts(
        sources, seed=seed, n_clusters=n_clusters, language=LANGUAGES.get(case.corpus, "en"), **settings
    )
    rows = rows.slice(0, len(classes))
    clusters, probability = rows["cluster"].fill_null(-1).to_numpy(), rows["probability"].fill_null(0).to_numpy()
    table = contingency(classes, clusters)
    scores = agreement(table)
    class_of, cluster_of = (np.unique(labels, return_inverse=True)[1] for labels in (classes, clusters))
    is_pure = (table.argmax(axis=0)[cluster_of] == class_of)[np.argsort(-probability, kind="stable")]
    halves = [half.mean() for half in np.array_split(is_pure, 2)]
    return [scores.nmi, scores.nmi, scores.ami, scores.accuracy, count_found(clusters), *halves, probability.mean()]


def rows_of(runs: Runs, cases: list[Case]) -> Iterator[list[str]]:
    """The mean over the seeds for each case, and then over the cases."""
    found = runs.map(measure, [(runs.data, case, seed) for case in cases for seed in runs.seeds])
    figures = np.reshape(found, (len(cases), len(runs.seeds), len(HEADINGS)))
    means = figures.mean(axis=1)
    means[:, HEADINGS.index("Worst NMI")] = figures[:, :, 0].min(axis=1)
    for case, row in zip(cases, means, strict=True):
        yield [
            case.title,
            *(f"{x:.0f}" if name == "Clusters" else f"{x:.3f}" for name, x in zip(HEADINGS, row, strict=True)),
        ]
    yield ["Mean", *(f"{x:.3f}" for x in means.mean(axis=0)[:4]), "", "", "", ""]


if __name__ == "__main__":
    options = parser(__doc__, TABLES, seeds=3).parse_args()
    for part in options.parts:
        print_table([part, *HEADINGS], rows_of(Runs.of(options), TABLES[part]))
