"""Learning a `VectorSpace` from a sample of the embeddings, which is chosen by their content alone."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.embeddings import check_lengths, scaled, to_matrix
from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.smoothing import MOST_ANCHORS
from ddmafs_spark.corpus.tables import flat, lowest
from ddmafs_spark.corpus.vector_space import AXIS_NORM, VectorSpace, loudness
from ddmafs_spark.encoder.sentences import EncoderId
from ddmafs_spark.errors import UserError

# More keep finer shades of meaning, and each costs every sweep as much as the last.
MOST_AXES = 128
# Distinct embeddings of each source in the sample.
SAMPLE_SIZE = 10_000
# A source's mean is pulled towards the common one as if by this many texts. Alone, that of a few texts is their topic.
_PRIOR_TEXTS = 30
# An encoder's last normalisation leaves a few directions unused. Those that its texts merely avoid are above 0.01.
_MOST_QUIET_AXES, _QUIET = 8, 0.001
# All the axes of longer vectors than this would cost the cube of their length. So they are sought among this many.
_WIDE, _WIDE_AXES = 1536, 3 * MOST_AXES

_SAMPLE = pa.schema([("source", pa.string()), ("rank", pa.int64()), ("id", pa.string()), ("embedding", pa.binary())])


def learn_space(rows: Rows, sources: Mapping[str, int], encoder: EncoderId | None) -> VectorSpace:
    """The space of rows with an embedding. `sources` gives each source's index."""
    samples = sample_embeddings(rows, sources)
    if sum(map(len, samples.values())) < 2:
        raise UserError(
            "Fewer than two different texts have a vector. "
            + ("Check --text-col." if encoder else "Check --vector-col, or leave it out to fit by words alone.")
        )
    whole = np.concatenate(list(samples.values()))
    centres = {source: _centre(sample, whole.mean(axis=0)) for source, sample in samples.items()}
    spreads, axes = _principal(np.concatenate([sample - centres[source] for source, sample in samples.items()]))
    # A sample that is not well above the vectors' length leaves directions empty by chance.
    last = axes[-_MOST_QUIET_AXES:] if len(whole) > 2 * len(axes) >= 2 * whole.shape[1] else axes[:0]
    quiet = last[loudness(last, whole).mean(axis=0) < _QUIET]
    space = VectorSpace(encoder, centres, axes[spreads > 1e-9 * spreads[0]][:MOST_AXES], quiet)
    anchors = [space.project(own[: MOST_ANCHORS * len(own) // len(whole)], source) for source, own in samples.items()]
    return replace(space, anchors=np.concatenate(anchors))


def with_new_sources(space: VectorSpace, samples: Mapping[int, np.ndarray]) -> VectorSpace:
    """The same space, with a centre for each source that has its first vectors in these samples."""
    centres = {source: _centre(sample, space.centre(source)) for source, sample in samples.items()}
    return replace(space, centres={**centres, **space.centres})


def sample_embeddings(rows: Rows, sources: Mapping[str, int]) -> dict[int, np.ndarray]:
    """For the index of each source that has any, a bounded number of its distinct embeddings."""
    table = rows.select("source", "id", "embedding").aggregate(_ranked, partial(_lowest, sources), _SAMPLE, ["source"])
    table = table.sort_by([("source", "ascending"), ("rank", "ascending")])
    length = _length(table)
    own = {source: table["embedding"].filter(pc.equal(table["source"], name)) for name, source in sources.items()}
    return {source: to_matrix(own[source], np.int16, length) for source in sorted(own) if len(own[source])}


def _length(rows: pa.Table) -> int:
    """The one length of these embeddings. Every embedding passes through here on its way to the sample."""
    lengths = pc.binary_length(rows["embedding"]).to_numpy() // 2
    check_lengths(flat(rows["id"]), lengths, None)
    return int(lengths.max(initial=0))


def _ranked(piece: pa.Table) -> pa.Table:
    piece = piece.filter(piece["embedding"].is_valid())
    ranks = hash_strings(flat(piece["embedding"]).view(pa.string())).view(np.int64)
    return piece.append_column("rank", pa.array(ranks))


def _lowest(sources: Iterable[str], rows: pa.Table) -> pa.Table:
    _length(rows)
    return lowest(dict.fromkeys(sources, SAMPLE_SIZE), "rank", rows)


def _centre(sample: np.ndarray, common: np.ndarray) -> np.ndarray:
    total = sample.sum(axis=0, dtype=np.int64) + float(_PRIOR_TEXTS) * common
    return np.rint(total / (len(sample) + _PRIOR_TEXTS)).astype(np.int16)


def _principal(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the rows spread along each principal axis, and those axes, the widest first. Wide rows get only some."""
    centred = centred.astype(np.float64)
    basis = _wide_directions(centred) if centred.shape[1] > _WIDE else None
    rows = centred if basis is None else centred @ basis
    spreads, columns = np.linalg.eigh(rows.T @ rows)
    axes = (columns if basis is None else basis @ columns).T[::-1]
    # An eigenvector's sign is arbitrary, so its largest number is made positive.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return spreads[::-1], scaled(axes * signs[:, None], AXIS_NORM).astype(np.int16)


def _wide_directions(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span about the first principal axes, by subspace iteration from some of the rows."""
    basis = np.linalg.qr(rows[np.linspace(0, len(rows) - 1, min(len(rows), _WIDE_AXES), dtype=int)].T)[0]
    for _ in range(2 if len(rows) > _WIDE_AXES else 0):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    return basis
