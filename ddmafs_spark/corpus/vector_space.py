"""How a model sees sentence vectors: centred within each source, and cut to their principal directions."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.embeddings import EMBEDDING_NORM, chunks, scaled, scattered, to_cells, to_matrix
from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.smoothing import smoothed
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.encoder.sentences import EncoderId
from ddmafs_spark.errors import UserError
from ddmafs_spark.kernels.scoring import UNIT

DIRECTION = pa.schema([("direction", pa.binary()), ("status", pa.string()), ("key", pa.int64())])
# A centred embedding times an axis of this norm stays below 2**24, so float32 holds each partial sum exactly.
AXIS_NORM = 4000
# Along one encoder's quiet axes, another's vectors have a loudness near 1. A verdict takes some texts.
_LOUD, _LEAST_CHECKED, _MOST_CHECKED = 0.1, 10, 200

_STORED = pa.schema([("kind", pa.string()), ("index", pa.int32()), ("values", pa.list_(pa.int16()))])


@dataclass(frozen=True)
class VectorSpace:
    """Turns embeddings into the vectors of blocks, each one alike in any batch.

    Attributes:
        encoder: what makes the embeddings, or None if they come with the input.
        centres: for a source's index, its (L,) int16 mean embedding. A source without one takes the first.
        axes: (E, L) int16, the principal directions, each of norm `AXIS_NORM`.
        quiet_axes: the same for a few directions that the encoder does not use, if it has any.
        anchors: (A, E) int8 vectors, towards which a text's is drawn before it is scored. There may be none.
        columns: for a source's name, the input column that its vectors came from.
    """

    encoder: EncoderId | None
    centres: Mapping[int, np.ndarray]
    axes: np.ndarray
    quiet_axes: np.ndarray
    anchors: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.int8))
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def length(self) -> int:
        """The numbers in an embedding, L."""
        return self.axes.shape[1]

    @property
    def n_dimensions(self) -> int:
        """The numbers in a block's vector, E."""
        return self.axes.shape[0]

    def centre(self, source: int) -> np.ndarray:
        """What is taken from each embedding of a source."""
        return self.centres.get(source, self.centres[min(self.centres)])

    def project(self, embeddings: np.ndarray, source: int) -> np.ndarray:
        """(D, E) int8 vectors from (D, L) int16 embeddings."""
        centred = (embeddings - self.centre(source)).astype(np.float32)
        return scaled(centred @ self.axes.T.astype(np.float32), UNIT).astype(np.int8)

    def translated(self, vectors: np.ndarray, into: "VectorSpace") -> np.ndarray:
        """(D, E) int8 vectors as another space of the same encoder has them. Zeros stay zeros."""
        centre = self.centre(0).astype(np.float64)
        spread = np.sqrt(max(EMBEDDING_NORM**2 - float(centre @ centre), 1))
        embeddings = centre + scaled(vectors.astype(np.float32) @ self.axes.astype(np.float32), round(spread))
        return into.project(embeddings, 0) * vectors.any(axis=1, keepdims=True)

    def directions_of(self, sources: Mapping[str, int], piece: pa.Table) -> pa.Table:
        """The `DIRECTION` columns of tokenised rows with an embedding. `sources` gives each source's index.

        A vector makes a row fit to be labelled. If the row has no terms, it also tells the row's copies.
        """
        embeddings, cells, rows = flat(piece["embedding"]), [], []
        for name, source in sources.items():
            own = np.flatnonzero(pc.and_(pc.equal(piece["source"], name), embeddings.is_valid()).to_numpy())
            self._check_encoder(name, embeddings.take(own[:_MOST_CHECKED]))
            for part in chunks(len(own), self.length):
                matrix = to_matrix(embeddings.take(own[part]), np.int16, self.length)
                cells.append(to_cells(self.project(matrix, source)))
            rows.append(own)
        directions = scattered(cells, np.concatenate(rows), len(piece))
        alone = pc.and_(directions.is_valid(), pc.equal(piece["terms"], ""))
        keys = pc.if_else(alone, hash_strings(directions.view(pa.string())).view(np.int64), piece["key"])
        return pa.table([directions, pc.if_else(alone, "ok", piece["status"]), keys], schema=DIRECTION)

    def smoothed(self, vectors: np.ndarray) -> np.ndarray:
        """The vectors that topics are fitted to and chosen by."""
        return smoothed(vectors, self.anchors) if len(self.anchors) else vectors

    def _check_encoder(self, source: str, cells: pa.Array) -> None:
        """Refuse given embeddings if most of them fill directions that those of the fit left empty."""
        if self.encoder or not len(self.quiet_axes) or len(cells) < _LEAST_CHECKED:
            return
        if np.median(loudness(self.quiet_axes, to_matrix(cells, np.int16, self.length)).mean(axis=1)) > _LOUD:
            raise foreign_vectors(source)

    def to_stored(self) -> tuple[dict[str, Any], pa.Table]:
        """A header, and a table with a row for each centre, axis and anchor."""
        listed = {"axis": self.axes, "quiet": self.quiet_axes, "anchor": self.anchors}
        parts = {"centre": self.centres, **{kind: dict(enumerate(rows)) for kind, rows in listed.items()}}
        rows = [(kind, index, values) for kind, own in parts.items() for index, values in sorted(own.items())]
        header = {
            "encoder": self.encoder and asdict(self.encoder),
            "length": self.length,
            "columns": dict(self.columns),
        }
        return header, pa.table(list(map(list, zip(*rows, strict=True))), schema=_STORED)

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], table: pa.Table) -> "VectorSpace":
        """The reverse of `to_stored`."""

        def of(kind: str, length: int = header["length"]) -> np.ndarray:
            return flat(table["values"].filter(pc.equal(table["kind"], kind))).flatten().to_numpy().reshape(-1, length)

        indices = table["index"].filter(pc.equal(table["kind"], "centre")).to_pylist()
        centres, axes = dict(zip(indices, of("centre"), strict=True)), of("axis")
        encoder = header["encoder"] and EncoderId(**header["encoder"])
        return cls(encoder, centres, axes, of("quiet"), of("anchor", len(axes)).astype(np.int8), header["columns"])


def foreign_vectors(source: str) -> UserError:
    """The refusal of vectors that the model cannot read."""
    return UserError(
        f"The vectors of the source {source!r} come from another encoder than the model's, or belong to other rows. "
        "Make them as they were made for the fit, or fit again."
    )


def loudness(axes: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """(D, axes) squares of the embeddings along these axes, in units in which a random axis has a mean of 1."""
    return np.square(embeddings @ axes.T.astype(np.float64) / (EMBEDDING_NORM * AXIS_NORM)) * axes.shape[1]
