"""A fit or an update from lists of strings, with no Spark. It runs the code that a job runs, with the same labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.config.update import CHANGEABLE, UpdateSettings, settings_after
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.model.batches import record_batch
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.sources import known_as
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.text.tokeniser import Tokeniser
from ddmafs_spark.workflows.folding import Updated, fold_in
from ddmafs_spark.workflows.progress import Progress
from ddmafs_spark.workflows.training import Means, Trained, train

Texts = Mapping[str, Sequence[str | None] | pa.Table]


def fit_texts(texts: Texts, long: Collection[str] = ("long",), **values: Any) -> tuple[Trained, pa.Table]:
    """Fit the texts of each named source, and return the labelled rows too, in the order given.

    A source is a list of strings or an `input_table`. Those named in `long` hold long documents.
    """
    settings = FitSettings.pick(values)
    _check_names(values, settings.flat())
    sources = [SourceKind(name, name in long) for name in texts]
    table = _table(texts, sources)
    tokenised = tokenise(LocalRows(table), Tokeniser(settings.text))
    trained = train(tokenised, sources, settings, Means(Progress()), table["pin"].null_count < len(table))
    trained = replace(trained, model=record_batch(trained.model, tokenised))
    return trained, Labeller.of(trained.model, sources).label(tokenised).collect()


def update_texts(
    model: TopicModel, texts: Texts, long: Collection[str] = ("long",), **values: Any
) -> tuple[Updated, pa.Table]:
    """Fold texts into a model, and return their labelled rows too. They are given as to `fit_texts`."""
    _check_names(values, [*CHANGEABLE, "half_life"])
    settings, fading = settings_after(model.settings, values), UpdateSettings.pick(values).fading
    sources = known_as(model, [SourceKind(name, name in long) for name in texts], may_add=True)
    table = _table(texts, sources)
    tokenised, has_pins = tokenise(LocalRows(table), model.tokeniser), table["pin"].null_count < len(table)
    updated = fold_in(model, tokenised, sources, settings, fading, Means(Progress()), has_pins)
    return updated, Labeller.of(updated.model, sources).label(tokenised).collect()


def _check_names(values: Mapping[str, Any], known: Collection[str]) -> None:
    if unknown := values.keys() - set(known):
        raise TypeError(f"Unknown settings: {sorted(unknown)}")


def _table(texts: Texts, sources: Sequence[SourceKind]) -> pa.Table:
    return pa.concat_tables(
        one if isinstance(one, pa.Table) else input_table(source.name, one)
        for source, one in zip(sources, texts.values(), strict=True)
    )
