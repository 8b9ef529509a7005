"""How a model sees sentence vectors: centred within each source, and cut to their principal directions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ddmafs_spark.core.data import UNIT
from ddmafs_spark.corpus.embeddings import chunks, scaled, scattered, to_cells, to_matrix
from ddmafs_spark.corpus.hashing import flat, hash_strings
from ddmafs_spark.encoder.sentences import EncoderId

DIRECTION = pa.schema([("direction", pa.binary()), ("status", pa.string()), ("key", pa.int64())])
# A centred embedding times an axis of this norm stays below 2**24, so float32 holds each partial sum exactly.
AXIS_NORM = 4000

_HEADER, _TABLE = "vectors.json", "vectors.parquet"


@dataclass(frozen=True)
class VectorSpace:
    """Turns embeddings into the vectors of blocks, each one alike in any batch.

    Attributes:
        encoder: what makes the embeddings, or None if they come with the input.
        centres: for a source's index, its (L,) int16 mean embedding. A source without one takes the first.
        axes: (E, L) int16, the principal directions, each of norm `AXIS_NORM`.
    """

    encoder: EncoderId | None
    centres: Mapping[int, np.ndarray]
    axes: np.ndarray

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

    def directions_of(self, sources: Mapping[str, int], piece: pa.Table) -> pa.Table:
        """The `DIRECTION` columns of tokenised rows with an embedding. `sources` gives each source's index.

        A vector makes a row fit to be labelled. If the row has no terms, it also tells the row's copies.
        """
        embeddings, cells, rows = flat(piece["embedding"]), [], []
        for name, source in sources.items():
            own = np.flatnonzero(pc.and_(pc.equal(piece["source"], name), embeddings.is_valid()).to_numpy())
            for part in chunks(len(own), self.length):
                matrix = to_matrix(embeddings.take(own[part]), np.int16, self.length)
                cells.append(to_cells(self.project(matrix, source)))
            rows.append(own)
        directions = scattered(cells, np.concatenate(rows), len(piece))
        alone = pc.and_(directions.is_valid(), pc.equal(piece["terms"], ""))
        keys = pc.if_else(alone, hash_strings(directions.view(pa.string())).view(np.int64), piece["key"])
        return pa.table([directions, pc.if_else(alone, "ok", piece["status"]), keys], schema=DIRECTION)

    def to_files(self) -> dict[str, bytes]:
        """The files that hold it in a stored model. The table has a row for each number of an embedding."""
        columns = {f"centre_{source}": centre for source, centre in self.centres.items()}
        axes = pa.FixedSizeListArray.from_arrays(self.axes.T.ravel(), self.n_dimensions)
        table = pa.BufferOutputStream()
        pq.write_table(pa.table({**columns, "axes": axes}), table)
        header = {"encoder": self.encoder and asdict(self.encoder), "length": self.length}
        return {_HEADER: json.dumps(header, indent=2).encode(), _TABLE: table.getvalue().to_pybytes()}

    @classmethod
    def from_files(cls, read: Callable[[str], bytes]) -> "VectorSpace":
        """The reverse of `to_files`, given a function that reads one by its name."""
        encoder, table = json.loads(read(_HEADER))["encoder"], pq.read_table(pa.BufferReader(read(_TABLE)))
        centres = {int(name.removeprefix("centre_")): table[name].to_numpy() for name in table.column_names[:-1]}
        axes = flat(table["axes"]).flatten().to_numpy().reshape(len(table), -1).T
        return cls(encoder and EncoderId(**encoder), centres, axes)
