"""Measure how well `weak_fit` tells texts that belong nowhere, and print the table of docs/method/quality.md.

python -m benchmarks.weak_fits DATA

A model is fitted on half of a corpus's texts, without its strays. A text is flagged if it is a weak fit or has no
cluster. Labels only choose the rows.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.corpora import MINILM
from benchmarks.harness import Runs, parser, print_table, spread
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from tests.in_process import fit_texts

# The class of a corpus's own strays. The others take the everyday chatter of crisis6.
STRAYS = {"crisis6": "off-topic", "clinc150": "oos"}
MOST_TEXTS = 5_000
PARTS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "words": (["crisis6", "clinc150", "stackoverflow", "banking77", "googlenews_t"], {}),
    "encoder": (["clinc150", "crisis6"], {"encoder": MINILM}),
}


def divided(folder: Path, corpus: str, seed: int) -> tuple[list[str], list[str], list[str]]:
    """Two halves of a corpus, and strays."""
    rows = pd.read_parquet(folder / corpus / "short.parquet").sample(frac=1, random_state=seed)
    is_stray = rows.label == STRAYS.get(corpus)
    own = list(rows.text[~is_stray])
    strays = list(rows.text[is_stray]) if corpus in STRAYS else divided(folder, "crisis6", seed)[2]
    return own[::2], own[1::2][:MOST_TEXTS], strays[:MOST_TEXTS]


def flagged(model: TopicModel, texts: Sequence[str]) -> float:
    rows = Labeller.of(model, model.sources).with_encoder().label(LocalRows(input_table("short", texts))).collect()
    return float(rows["weak_fit"].fill_null(True).to_numpy().mean())


def measure(folder: Path, corpus: str, settings: dict[str, Any], seed: int) -> list[float]:
    first, second, strays = divided(folder, corpus, seed)
    model = fit_texts({"short": first}, seed=seed, **settings)[0].model
    return [flagged(model, second), flagged(model, strays)]


if __name__ == "__main__":
    options = parser(__doc__, PARTS, seeds=3).parse_args()
    for part in options.parts:
        corpora, settings = PARTS[part]
        found = (np.array(Runs.of(options).each_seed(measure, options.data, one, settings)) for one in corpora)
        rows = ([corpus, *map(spread, shares.T)] for corpus, shares in zip(corpora, found, strict=True))
        print_table([part, "Its other half, flagged", "Strays, flagged"], rows)
