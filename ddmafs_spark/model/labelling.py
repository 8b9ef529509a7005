"""Labelling rows with a model. `fit`, `assign`, `transform` and plain Python all come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.labels import label
from ddmafs_spark.core.results import Parameters
from ddmafs_spark.corpus.hashing import flat
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.terms import TERMS, terms_of
from ddmafs_spark.corpus.vocabulary import Vocabulary, count_matrix, once_each
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import Cluster, SourceKind, TopicModel
from ddmafs_spark.text.tokeniser import Tokeniser

LABELS = pa.schema(
    [("cluster", pa.int32()), ("probability", pa.float64()), ("score", pa.float64()), ("status", pa.string())]
)
_STATUSES = pa.array(["ok", "no_known_words", "outlier", "muted"])
_OK, _UNKNOWN, _OUTLIER, _MUTED = range(4)
# Background words added to each text for its score. More trusts a text of one or two words less.
_DOUBT_WORDS = 2


@dataclass(frozen=True)
class Labeller:
    """The part of a model that executors need.

    Attributes:
        sources: for each source that the rows name, its index in the model.
    """

    tokeniser: Tokeniser
    vocabulary: Vocabulary
    raw_counts: bool
    parameters: Parameters
    cluster_of: np.ndarray
    temperature: np.ndarray
    clusters: tuple[Cluster, ...]
    sources: Mapping[str, int]
    min_score: float | None

    @classmethod
    def of(cls, model: TopicModel, sources: Sequence[SourceKind], min_score: float | None = None) -> "Labeller":
        """Prepare to label rows of these sources. Without `min_score`, the model's own holds."""
        fit, settings = model.fit, model.settings
        return cls(
            model.tokeniser,
            model.vocabulary,
            settings.raw_counts,
            fit.parameters,
            fit.cluster_of,
            fit.temperature,
            model.clusters,
            {source.name: source_index(model, source) for source in sources},
            settings.labels.min_score if min_score is None else min_score,
        )

    def label(self, tokenised: Rows) -> Rows:
        """Add `LABELS` to tokenised rows."""
        return tokenised.extend(self.labels_of, LABELS, drop=("forms", "pin"))

    def label_raw(self, rows: Rows) -> Rows:
        """Tokenise input rows and label them, in one pass."""
        added = pa.schema([*(TERMS.field(name) for name in ("text", "terms", "key")), *LABELS])
        return rows.extend(self.raw_labels_of, added, drop=("tokens", "language", "pin"))

    def raw_labels_of(self, piece: pa.Table) -> pa.Table:
        """The `LABELS` columns of some input rows, after their text, terms and key."""
        terms = terms_of(self.tokeniser, piece)
        labels = self.labels_of(terms.append_column("source", piece["source"]).append_column("pin", piece["pin"]))
        return pa.table(
            {
                **{name: terms[name] for name in ("text", "terms", "key")},
                **dict(zip(LABELS.names, labels.columns, strict=True)),
            }
        )

    def labels_of(self, piece: pa.Table) -> pa.Table:
        """The `LABELS` columns of some tokenised rows."""
        (matrix, known_share), pins = self._encode(piece["terms"]), self._pins(piece["pin"])
        is_known = np.diff(matrix.indptr) > 0
        index, (probability, score) = np.zeros(len(piece), np.int32), np.zeros((2, len(piece)))
        for name, source in self.sources.items():
            rows = np.flatnonzero(flat(pc.equal(piece["source"], name)).to_numpy(zero_copy_only=False))
            block = Block.of(matrix if len(rows) == len(piece) else matrix[rows], source, pins=pins[rows])
            found = label(block, self.parameters, self.cluster_of, self.temperature)
            index[rows], probability[rows], score[rows] = found.cluster, found.probability, found.score
        score *= known_share

        is_outlier = (score < (-np.inf if self.min_score is None else self.min_score)) & (pins == FREE)
        is_muted = np.array([cluster.muted for cluster in self.clusters])[index]
        outcome = np.select([~is_known, is_muted, is_outlier], [_UNKNOWN, _MUTED, _OUTLIER], _OK)
        ids = np.array([cluster.id for cluster in self.clusters], np.int32)[index]
        status = pc.if_else(pc.equal(piece["status"], "ok"), _STATUSES.take(outcome), piece["status"])
        assigned = pa.array(ids, mask=outcome != _OK), pa.array(probability, mask=outcome != _OK)
        return pa.table([*assigned, pa.array(score, mask=~is_known), status], schema=LABELS)

    def _encode(self, terms: pa.ChunkedArray) -> tuple[sp.csr_matrix, np.ndarray]:
        """The rows' counts, and the share of each row that they make up.

        An unknown word scores as the background does. Left out, it would let an off-topic text ride on one known word.
        """
        starts, words = self.vocabulary.look_up(terms)
        matrix = count_matrix(starts, words, len(self.vocabulary))
        matrix = matrix if self.raw_counts else once_each(matrix)
        known = np.diff(np.r_[0, np.cumsum(matrix.data)][matrix.indptr] if self.raw_counts else matrix.indptr)
        unknown = np.diff(np.searchsorted(np.flatnonzero(words < 0), starts))
        return matrix, known / (known + unknown + _DOUBT_WORDS)

    def _pins(self, names: pa.ChunkedArray) -> np.ndarray:
        known = pa.array([cluster.name for cluster in self.clusters], pa.string())
        return pc.index_in(names, value_set=known, skip_nulls=True).fill_null(FREE).to_numpy()


def source_index(model: TopicModel, wanted: SourceKind) -> int:
    """The model's source of that name. `short` and `long` also stand for its first source of that kind."""
    if wanted in model.sources:
        return model.sources.index(wanted)
    alike = [index for index, source in enumerate(model.sources) if source.is_long == wanted.is_long]
    if alike and wanted.name in ("short", "long"):
        return alike[0]
    known = ", ".join(f"{source.name} ({'long' if source.is_long else 'short'})" for source in model.sources)
    raise UserError(
        f"The model has no {'long' if wanted.is_long else 'short'} source named {wanted.name!r}. "
        f"Give these texts as one of its sources: {known}."
    )
