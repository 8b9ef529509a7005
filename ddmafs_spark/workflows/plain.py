"""A saved model in plain Python, with no Spark and no Java."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from ddmafs_spark.config.fit import LabelSettings
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.io.output import open_run
from ddmafs_spark.model.labelling import LABELS, Labeller
from ddmafs_spark.model.store import from_files
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.summary.tables import cluster_labels


class Assignment(NamedTuple):
    """What `assign` would write for a text, and its cluster's label. Unless `status` is "ok", it has no cluster."""

    cluster: int | None
    label: str | None
    probability: float | None
    score: float | None
    status: str


class PlainModel:
    """Labels strings in this process. `load_model` makes one."""

    def __init__(self, model: TopicModel) -> None:
        self._model = model
        self._labels = dict(sorted(zip((one.id for one in model.clusters), cluster_labels(model), strict=True)))

    def __repr__(self) -> str:
        return f"<ddmafs model: {len(self._labels):,} clusters, {len(self._model.vocabulary):,} words>"

    @property
    def labels(self) -> dict[int, str]:
        """Each cluster's label, by its id."""
        return dict(self._labels)

    def assign(
        self, texts: Iterable[str | None], *, source: str = "short", min_score: float | None = None
    ) -> list[Assignment]:
        """Label each text.

        Args:
            source: short, long, or the name of one of the model's sources.
            min_score: texts that score less are outliers. By default, the threshold that the model was fitted with.
        """
        kind = next((one for one in self._model.sources if one.name == source), SourceKind(source, source == "long"))
        labeller = Labeller.of(self._model, [kind], LabelSettings(min_score).min_score)
        rows = labeller.label_raw(LocalRows(input_table(source, texts))).collect().select(LABELS.names)
        return [Assignment(label=self._labels.get(row["cluster"]), **row) for row in rows.to_pylist()]


def load_model(path: str | os.PathLike[str]) -> PlainModel:
    """Open the model in the OUTPUT of a `fit`, an `update` or an `edit`."""
    return PlainModel(from_files(open_run(os.fspath(path), None).read))
