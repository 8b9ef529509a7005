"""Giving a batch's rows their terms and, if they have any, their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.boilerplate import with_boilerplate
from ddmafs_spark.corpus.embeddings import EMBEDDING, as_lists, given_embeddings
from ddmafs_spark.corpus.encoding import Encoding
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.space_fitting import learn_space, sample_embeddings, with_new_sources
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.corpus.texts import VECTOR
from ddmafs_spark.corpus.vector_space import DIRECTION, VectorSpace
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.foreign_vectors import check_same_encoder
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.text.boilerplate import Boilerplate
from ddmafs_spark.text.tokeniser import Tokeniser

NOTHING_TO_KEEP = "--keep-vectors needs vectors. Fit with --encoder or --vector-col, or leave it out."


def tokeniser_for(batch: Batch, settings: FitSettings, known: Boilerplate) -> Tokeniser:
    """The tokeniser of a run that learns from a batch. It cuts the batch's boilerplate beside the known."""
    tokeniser = Tokeniser(settings.text, known)
    if settings.counts_everything:
        return tokeniser
    with batch.runtime.progress.step("boilerplate"):
        return with_boilerplate(tokeniser, batch.rows)


def for_fit(
    batch: Batch, tokeniser: Tokeniser, sources: Sequence[SourceKind]
) -> tuple[Rows, VectorSpace | None, list[str]]:
    """The stored rows, the space that their vectors span, and warnings. `sources` are in the model's order."""
    rows, indices = _embedded(batch, tokeniser, None), _indices(sources)
    if not batch.has_vectors:
        return rows, None, []
    space = replace(learn_space(rows, indices, batch.encoder.id if batch.encoder else None), columns=batch.vector_cols)
    warnings = [
        f"No text of the source {source.name!r} has a vector, so it is placed by its words alone."
        + ("" if batch.encoder else f" Check --{'long-' * source.is_long}vector-col.")
        for index, source in enumerate(sources)
        if index not in space.centres
    ]
    return _directed(batch, rows, space, indices), space, warnings


def for_update(batch: Batch, model: TopicModel, sources: Sequence[SourceKind]) -> tuple[Rows, VectorSpace | None]:
    """The stored rows, and the next model's space. A source that brings its first vectors gets a centre there."""
    space, indices = model.space, _indices(sources)
    rows = _embedded(batch, model.tokeniser, space)
    if not (space and batch.has_vectors):
        return rows, space
    if any(indices[source.name] not in space.centres for source in batch.kinds):
        space = with_new_sources(space, sample_embeddings(rows, indices))
    encoder, columns = batch.encoder.id if batch.encoder else None, {**space.columns, **batch.vector_cols}
    space = replace(space, encoder=encoder, columns=columns)
    rows = _directed(batch, rows, space, indices)
    check_same_encoder(model, rows, indices)
    return rows, space


def for_assign(batch: Batch, model: TopicModel, sources: Mapping[str, int]) -> Rows:
    """The rows to label. Without vectors, they stay raw for one pass. `sources` gives each one's index in the model."""
    if not (batch.has_vectors or batch.keeps_vectors):
        return batch.rows
    rows = _embedded(batch, model.tokeniser, model.space)
    assert model.space
    rows = _with_directions(batch, rows, model.space, sources)
    check_same_encoder(model, rows, sources)
    return rows


def _indices(sources: Sequence[SourceKind]) -> dict[str, int]:
    return {source.name: index for index, source in enumerate(sources)}


def _embedded(batch: Batch, tokeniser: Tokeniser, space: VectorSpace | None) -> Rows:
    """The stored rows with their terms and any embeddings. Given vectors are checked in the first pass."""
    if batch.keeps_vectors and not batch.has_vectors:
        raise UserError(NOTHING_TO_KEEP)
    progress = batch.runtime.progress
    with progress.step("tokenising"):
        rows = tokenise(batch.rows, tokeniser)
        if "vector" in rows.columns:
            rows = rows.extend(partial(given_embeddings, space.length if space else None), EMBEDDING, drop=["vector"])
        rows = rows.persist("tokenised")
    if batch.encoder is None:
        return rows
    with progress.step("encoding"), progress.texts("Encoding") as show:
        encoding = Encoding(batch.encoder, batch.runtime.threads, batch.work.folder_for_vectors, show)
        return encoding.add_embeddings(rows).persist("embedded")


def _directed(batch: Batch, rows: Rows, space: VectorSpace, indices: Mapping[str, int]) -> Rows:
    with batch.runtime.progress.step("vectors"):
        return _with_directions(batch, rows, space, indices).persist("directed")


def _with_directions(batch: Batch, rows: Rows, space: VectorSpace, indices: Mapping[str, int]) -> Rows:
    rows = rows.extend(as_lists, pa.schema([VECTOR])) if batch.keeps_vectors else rows
    return rows.extend(partial(space.directions_of, indices), DIRECTION, drop=["embedding"])
