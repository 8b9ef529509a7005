"""Labelling rows with a model. `fit`, `assign`, `transform` and plain Python all come here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.corpus.embeddings import EMBEDDING, chunks, encoded_embeddings, given_embeddings, to_matrix
from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.links import ADDRESSES, addresses_of
from ddmafs_spark.corpus.rows import Rows, extended
from ddmafs_spark.corpus.tables import columns_of, flat, with_columns
from ddmafs_spark.corpus.terms import TERMS, has_text, terms_of
from ddmafs_spark.corpus.vector_space import DIRECTION, VectorSpace
from ddmafs_spark.corpus.vocabulary import Vocabulary, count_matrix, once_each
from ddmafs_spark.encoder.loading import reload_encoder
from ddmafs_spark.encoder.sentences import SentenceEncoder
from ddmafs_spark.errors import UserError
from ddmafs_spark.kernels.scoring import FREE
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.labels import label, likeliest
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.model.assignments import DETAILS, LABELS, RUNNERS_UP, topic_paths
from ddmafs_spark.model.categories import FOLLOWED_PINS
from ddmafs_spark.model.closeness import Thresholds, closeness, cosines, vector_sums
from ddmafs_spark.model.hierarchy import TopicTree, distinct, positions
from ddmafs_spark.model.linking import Links
from ddmafs_spark.model.points import Points
from ddmafs_spark.model.sources import source_index
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.text.tokeniser import Tokeniser

MOST_RUNNERS_UP = 20
_STATUSES = pa.array(["ok", "no_known_words", "outlier", "muted"])
_OK, _UNKNOWN, _OUTLIER, _MUTED = range(4)
# Background words added to each text for its score. More trusts a text of one or two words less.
_DOUBT_WORDS = 2
# A text follows a pinned one from this cosine on. Less spreads a correction further, and to more texts that were right.
FOLLOWING = 0.75


@dataclass(frozen=True)
class Encoded:
    """Tokenised rows as a model reads them.

    Attributes:
        source: (D,) indices in the model.
        counts, n_unknown: (D, V) the words that it knows, and (D,) the number of the others.
        vectors, smoothed: (D, E) before and after smoothing.
        weights: (V,) how much each word tells of a topic.
    """

    source: np.ndarray
    counts: sp.csr_matrix
    n_unknown: np.ndarray
    vectors: np.ndarray
    smoothed: np.ndarray
    weights: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Encoded":
        by_row = "source", "counts", "n_unknown", "vectors", "smoothed"
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @property
    def is_known(self) -> np.ndarray:
        """(D,) the rows with a known word or a vector."""
        return (np.diff(self.counts.indptr) > 0) | self.vectors.any(axis=1)

    def points(self, vectors: np.ndarray) -> Points:
        """The rows by their words, and by either kind of their vectors."""
        return Points.of(self.counts, self.weights, vectors, self.n_unknown)

    def blocks(self, is_wanted: np.ndarray | bool = True) -> Iterator[tuple[np.ndarray, Block]]:
        """For each source, the positions of its wanted rows, and those rows."""
        for source in np.unique(self.source).tolist():
            if len(rows := np.flatnonzero((self.source == source) & is_wanted)):
                counts = self.counts if len(rows) == len(self.source) else self.counts[rows]
                yield rows, Block.of(counts, source, vectors=self.smoothed[rows])


@dataclass(frozen=True)
class Placed:
    """Where some rows belong, before any is set aside.

    Attributes:
        source: the index of each row's source in the model.
        is_known: whether the model knows anything of the row. If not, the rest means nothing.
        component: the likeliest one of the row's finest topic.
        closeness, similarity: to that component, by words and by the vector. The second is NaN with no vector.
        runners_up, runner_up_probability: (D, n) indices of clusters, or -1, and their shares.
        is_linked: whether the row has the topic of a document that it links to.
    """

    source: np.ndarray
    is_known: np.ndarray
    is_pinned: np.ndarray
    component: np.ndarray
    probability: np.ndarray
    score: np.ndarray
    closeness: np.ndarray
    similarity: np.ndarray
    runners_up: np.ndarray
    runner_up_probability: np.ndarray
    is_linked: np.ndarray


@dataclass(frozen=True)
class Labeller:
    """The part of a model that executors need.

    Attributes:
        finest_of: (K,) each component's finest topic.
        categories, pins: (F,) each finest topic's category, and the pinned texts that the model remembers.
        thresholds: those of each of the model's sources, where it has any.
        sources: for each source that the rows name, its index in the model.
        encoder, threads: what `with_encoder` has loaded, and its threads. None takes all the cores.
        places_muted: whether a muted row gets its topic all the same, for a `Reassigner` to set aside.
    """

    tokeniser: Tokeniser
    vocabulary: Vocabulary
    raw_counts: bool
    parameters: Parameters
    finest_of: np.ndarray
    temperature: np.ndarray
    topics: TopicTree
    categories: pa.Array
    pins: pa.Table
    profiles: sp.csr_matrix
    vector_sums: np.ndarray
    thresholds: tuple[Thresholds | None, ...]
    sources: Mapping[str, int]
    min_score: float | None
    n_runners_up: int = 0
    space: VectorSpace | None = None
    encoder: SentenceEncoder | None = None
    threads: int | None = None
    places_muted: bool = False
    links: Links | None = None

    @classmethod
    def of(
        cls, model: TopicModel, sources: Sequence[SourceKind], min_score: float | None = None, runners_up: int = 0
    ) -> "Labeller":
        """Prepare to label rows of these sources. Without `min_score`, the model's own holds."""
        if runners_up not in range(MOST_RUNNERS_UP + 1):
            raise UserError(f"--runners-up must be a whole number from 0 to {MOST_RUNNERS_UP}, but is {runners_up!r}.")
        fit, settings = model.fit, model.settings
        return cls(
            model.tokeniser,
            model.vocabulary,
            settings.raw_counts,
            fit.parameters,
            fit.leaf_of,
            fit.temperature,
            model.topics,
            model.category_of_finest,
            model.categories.pins,
            model.profiles,
            vector_sums(fit),
            tuple(model.thresholds.get(source.name) for source in model.sources),
            {source.name: source_index(model, source) for source in sources},
            settings.labels.min_score if min_score is None else min_score,
            int(runners_up),
            model.space,
            links=Links.of(model),
        )

    @property
    def long_sources(self) -> list[str]:
        """Those of `sources` that hold long documents."""
        return [name for name, index in self.sources.items() if self.parameters.is_long[index]]

    def with_encoder(self) -> "Labeller":
        """Load the model's encoder, if it has one, which input rows need."""
        recorded = self.space and self.space.encoder
        return replace(self, encoder=reload_encoder(recorded, None)) if recorded else self

    @property
    def schema(self) -> pa.Schema:
        """The columns that labelling adds."""
        return pa.schema([*LABELS, *DETAILS, *([RUNNERS_UP] if self.n_runners_up else [])])

    def label(self, rows: Rows) -> Rows:
        """Add the columns of `schema` to input rows or tokenised ones. Both then have their text, terms and key."""
        added = pa.schema([*(TERMS.field(name) for name in ("text", "terms", "key")), *self.schema])
        unused = "tokens", "language", "pin", "vector", "forms", "text_hash", "direction"
        return rows.extend(self.labelled, added, drop=unused)

    def labelled(self, piece: pa.Table) -> pa.Table:
        """Some input rows or tokenised ones, `tokenised` and with the columns of `schema`."""
        rows = self.tokenised(piece)
        return with_columns(rows, **columns_of(self.labels_of(rows)))

    def tokenised(self, piece: pa.Table) -> pa.Table:
        """Input rows with their terms and, if the model reads vectors, their `direction`, unless they have terms."""
        if "terms" in piece.column_names:
            return piece
        if self.links and "addresses" not in piece.column_names:
            piece = extended(piece, partial(addresses_of, self.long_sources), ADDRESSES, ())
        rows, space = extended(piece, partial(terms_of, self.tokeniser), TERMS, ()), self.space
        if space and space.encoder:
            assert self.encoder, "with_encoder must come first"
            rows = extended(rows, partial(encoded_embeddings, self.encoder, self.threads), EMBEDDING, ())
        elif space and "vector" in piece.column_names:
            rows = extended(rows, partial(given_embeddings, space.length), EMBEDDING, ())
        else:
            return rows
        return extended(rows, partial(space.directions_of, self.sources), DIRECTION, ())

    def vectors(self, piece: pa.Table) -> np.ndarray:
        """The vectors of tokenised rows, before smoothing. Rows without a column `direction` have none."""
        directions = piece["direction"] if "direction" in piece.column_names else pa.nulls(len(piece))
        return to_matrix(directions, np.int8, self.space.n_dimensions if self.space else 0)

    def labels_of(self, piece: pa.Table) -> pa.Table:
        """The columns of `schema` for some tokenised rows."""
        found = self.place(piece)
        if self.links and "addresses" in piece.column_names:
            found = self.links.followed(self, piece, found)
        finest = self.finest_of[found.component]
        is_outlier = (found.score < (-np.inf if self.min_score is None else self.min_score)) & ~found.is_pinned
        reasons = ~found.is_known, self.topics.is_muted[finest], is_outlier
        outcome = np.select(reasons, [_UNKNOWN, _MUTED, _OUTLIER], _OK)
        has_topic = found.is_known & ~is_outlier if self.places_muted else outcome == _OK
        columns = [
            pa.array(self.topics.cluster_ids[finest], mask=~has_topic),
            pa.array(found.probability, mask=~has_topic),
            pa.array(found.score, mask=~found.is_known),
            pc.if_else(
                pc.or_(pc.equal(piece["status"], "ok"), found.is_linked | found.is_pinned),
                _STATUSES.take(outcome),
                piece["status"],
            ),
            topic_paths(self.topics, finest, has_topic),
            self.weak_fits(found, has_topic),
            self.categories.take(pa.array(finest, mask=~has_topic)),
            *([self._runners_up(found)] if self.n_runners_up else []),
        ]
        return pa.table(columns, schema=self.schema)

    def encoded(self, piece: pa.Table) -> Encoded:
        """Look up some tokenised rows. Those of no source that was named count as the first short one."""
        short = int(self.parameters.is_long.argmin())
        at = pc.index_in(piece["source"], pa.array(list(self.sources), pa.string())).fill_null(-1).to_numpy()
        starts, words = self.vocabulary.look_up(piece["terms"])
        counts, vectors = count_matrix(starts, words, len(self.vocabulary)), self.vectors(piece)
        return Encoded(
            np.array([*self.sources.values(), short], np.int32)[at],
            counts if self.raw_counts else once_each(counts),
            np.diff(np.searchsorted(np.flatnonzero(words < 0), starts)),
            vectors,
            self.space.smoothed(vectors) if self.space else vectors,
            self.parameters.levels[-1].word_weights[short],
        )

    def components(self, texts: Encoded) -> np.ndarray:
        """(D,) each text's likeliest component, whatever its pin."""
        found = np.zeros(len(texts.source), np.int32)
        for rows, block in texts.blocks():
            found[rows] = likeliest(block, self.parameters)
        return found

    def place(self, piece: pa.Table) -> Placed:
        """Score some tokenised rows."""
        texts, pins, size = self.encoded(piece), self._ids(pin_names(self.pins, piece)), len(piece)
        component, (probability, score) = np.zeros(size, np.int32), np.zeros((2, size))
        others, shares = np.full((size, self.n_runners_up), -1, np.int32), np.zeros((size, self.n_runners_up))

        def choose(rows: np.ndarray, block: Block, groups: np.ndarray, summed_over: np.ndarray | None) -> None:
            found = label(block, self.parameters, groups, self.temperature, summed_over, self.n_runners_up)
            component[rows], probability[rows], score[rows] = found.component, found.probability, found.score
            others[rows], shares[rows] = found.runners_up, found.runner_up_probability

        is_pinned = pins != FREE
        for rows, block in texts.blocks(~is_pinned):
            choose(rows, block, self.finest_of, distinct(self.topics.cluster_ids)[1])
        followed, likeness = self._followed(texts)
        is_elsewhere = (self.topics.paths[:, self.finest_of[component]] != followed).all(axis=0)
        follows = ~is_pinned & (followed != FREE) & is_elsewhere
        pins = np.where(follows, followed, pins)
        # A row that is pinned to a topic of some level chooses within that topic.
        for ids, group_of in map(distinct, self.topics.paths if (pins != FREE).any() else ()):
            for rows, block in texts.blocks(np.isin(pins, ids)):
                choose(rows, replace(block, pins=positions(pins[rows], ids)), group_of[self.finest_of], None)
        probability[follows] = np.minimum(likeness[follows], 1)
        # An unknown word scores as the background does. Left out, it would let a stray text ride on one known word.
        n_known = np.diff(np.r_[0, np.cumsum(texts.counts.data)][texts.counts.indptr])
        score *= n_known / (n_known + texts.n_unknown + _DOUBT_WORDS)
        # Smoothing draws a stray towards the topics too, so its own vector is what tells a weak fit.
        similarity = np.where(texts.vectors.any(axis=1), cosines(texts.vectors, self.vector_sums[component]), np.nan)
        near, is_known = closeness(self.profiles, texts.counts, texts.n_unknown, component), texts.is_known | is_pinned
        scores = probability, score, near, similarity, others, shares
        return Placed(texts.source, is_known, is_pinned, component, *scores, np.zeros(size, bool))

    def _followed(self, texts: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """For each text, the topic of the pinned one that it follows, or `FREE`, and its cosine with the nearest."""
        nearest, likeness = np.full(len(texts.source), -1), np.zeros(len(texts.source))
        if not len(self.pins):
            return np.full(len(nearest), FREE), likeness
        (ids, pinned), points = self._pinned_points, texts.points(texts.vectors)
        for part in chunks(len(nearest), len(ids)):
            products = points[part] @ pinned
            nearest[part], likeness[part] = products.argmax(axis=1), products.max(axis=1)
        return np.where(likeness >= FOLLOWING, ids[nearest], FREE), likeness

    @cached_property
    def _pinned_points(self) -> tuple[np.ndarray, Points]:
        """The topics and the points of the latest pins. The newest come first, and so win a tie."""
        latest = self.pins[-FOLLOWED_PINS:][::-1]
        texts = self.encoded(latest)
        return self._ids(latest["pin"]), texts.points(texts.vectors)

    def _ids(self, names: pa.ChunkedArray) -> np.ndarray:
        """The id of the topic with each name, or `FREE`."""
        known = self.topics.names
        at = pc.index_in(names, value_set=pa.array(list(known.values()), pa.string()), skip_nulls=True)
        return np.array([*known, FREE], np.int32)[at.fill_null(-1).to_numpy()]

    def weak_fits(self, found: Placed, has_topic: np.ndarray) -> pa.Array:
        """A row is judged by its vector if it has one, and else by its words."""
        least = np.array([(one.words, one.vector) if one else (None, None) for one in self.thresholds], float)
        by_words, by_vector = found.closeness - least[found.source, 0], found.similarity - least[found.source, 1]
        margin = np.where(np.isnan(by_vector), by_words, by_vector)
        return pa.array((margin <= 0) & ~found.is_pinned & ~found.is_linked, mask=~has_topic | np.isnan(margin))

    def _runners_up(self, found: Placed) -> pa.Array:
        """Muted clusters are passed over. A row that was set aside has runners-up all the same."""
        ids, cluster_of = distinct(self.topics.cluster_ids)
        is_heard = np.append(np.bincount(cluster_of, ~self.topics.is_muted) > 0, False)
        is_listed = is_heard[found.runners_up] & found.is_known[:, None]
        values = ids[found.runners_up[is_listed]], found.runner_up_probability[is_listed]
        entries = pa.StructArray.from_arrays(values, fields=list(RUNNERS_UP.type.value_type))
        return pa.ListArray.from_arrays(np.r_[0, np.cumsum(is_listed.sum(axis=1))].astype(np.int32), entries)


def pin_names(remembered: pa.Table, piece: pa.Table) -> pa.ChunkedArray:
    """The name that each tokenised row is pinned to, now or by an earlier pin of its text. Samples have no texts.

    A text is known by its hash. Its terms would not do: "who are you" and "how are you" have none. Nor would the text
    without its boilerplate alone, since an update may learn more of that.
    """
    pins = piece["pin"] if "pin" in piece.column_names else pa.nulls(len(piece), pa.string())
    if "text" not in piece.column_names or (not len(remembered) and pins.null_count == len(piece)):
        return pins
    hashes = piece["text_hash"], hash_strings(piece["text"]).view(np.int64)
    earlier = (remembered["pin"].take(pc.index_in(one, flat(remembered["text_hash"]))) for one in hashes)
    return pc.if_else(has_text(piece), pc.coalesce(pins, *earlier), None)


def vector_column(model: TopicModel, wanted: SourceKind) -> str | None:
    """The input column of such a source's vectors, if any. A new source is like the first of its kind."""
    alike = (source.name for source in model.sources if source.is_long == wanted.is_long)
    name = wanted.name if wanted in model.sources else next(alike, "")
    return model.space.columns.get(name) if model.space else None
