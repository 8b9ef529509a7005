"""Giving a batch's tokenised rows their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ddmafs_spark.corpus.embeddings import EMBEDDING, given_embeddings
from ddmafs_spark.corpus.encoding import Encoding
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.space_fitting import is_foreign, learn_space, sample_embeddings, with_new_sources
from ddmafs_spark.corpus.vector_space import DIRECTION, VectorSpace
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.pipeline.batch import Batch


@dataclass(frozen=True)
class Directed:
    """Stored rows, with a column `direction` if there is a space and the batch has vectors."""

    rows: Rows
    space: VectorSpace | None
    warnings: Sequence[str] = ()


def in_new_space(batch: Batch, rows: Rows, sources: Sequence[SourceKind]) -> Directed:
    """For a fit, whose sources are in the model's order."""
    if not batch.has_vectors:
        return Directed(rows, None)
    rows, indices = _embedded(batch, rows, None), _indices(sources)
    space = replace(learn_space(rows, indices, batch.encoder.id if batch.encoder else None), columns=batch.vector_cols)
    warnings = [
        f"No text of the source {source.name!r} has a vector, so it is placed by its words alone."
        + ("" if batch.encoder else f" Check --{'long-' * source.is_long}vector-col.")
        for index, source in enumerate(sources)
        if index not in space.centres
    ]
    return Directed(_directed(batch, rows, space, indices), space, warnings)


def in_space(
    batch: Batch, rows: Rows, space: VectorSpace | None, sources: Sequence[SourceKind], may_grow: bool
) -> Directed:
    """For a fitted model with these sources. With `may_grow`, one that brings its first vectors gets a centre."""
    if not (space and batch.has_vectors):
        return Directed(rows, space)
    rows, indices = _embedded(batch, rows, space.length), _indices(sources)
    samples = sample_embeddings(rows, indices) if may_grow or not space.encoder else {}
    warnings = [
        f"The vectors of the source {sources[index].name!r} seem to come from another encoder than the model's. "
        "If so, these labels are wrong: make the vectors as they were made for the fit."
        for index, sample in samples.items()
        if not space.encoder and is_foreign(space, sample)
    ]
    if may_grow:
        encoder, columns = batch.encoder.id if batch.encoder else None, {**space.columns, **batch.vector_cols}
        space = replace(with_new_sources(space, samples), encoder=encoder, columns=columns)
    return Directed(_directed(batch, rows, space, indices), space, warnings)


def _indices(sources: Sequence[SourceKind]) -> dict[str, int]:
    return {source.name: index for index, source in enumerate(sources)}


def _embedded(batch: Batch, rows: Rows, length: int | None) -> Rows:
    """The rows with their embeddings, which are cheap to read again."""
    if batch.encoder is None:
        return rows.extend(partial(given_embeddings, length), EMBEDDING, drop=["vector"]).persist("embedded")
    runtime = batch.runtime
    folder_for = runtime.checkpoints.folder_for_vectors if runtime.checkpoints else lambda name: None
    with runtime.progress.step("encoding"), runtime.progress.texts("Encoding") as show:
        return Encoding(batch.encoder, runtime.threads, folder_for, show).add_embeddings(rows).persist("embedded")


def _directed(batch: Batch, rows: Rows, space: VectorSpace, indices: Mapping[str, int]) -> Rows:
    with batch.runtime.progress.step("vectors"):
        return rows.extend(partial(space.directions_of, indices), DIRECTION, drop=["embedding"]).persist("directed")
