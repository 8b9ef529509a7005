"""A short text that links to a long document takes that document's topic, unless its own words speak against it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.links import each_address, first_of_each, joined, looked_up
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import is_among
from ddmafs_spark.model.assignments import finest_ids
from ddmafs_spark.model.changes import finest_heirs
from ddmafs_spark.model.hierarchy import TopicTree, distinct
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.text.tokeniser import SEPARATOR

if TYPE_CHECKING:
    from ddmafs_spark.model.labelling import Labeller, Placed

# The hash of a document's address, and its label.
DOCUMENTS = pa.schema(
    {
        "address": pa.int64(),
        "linked_topic": pa.int32(),
        "linked_cluster": pa.int32(),
        "linked_probability": pa.float32(),
        "linked_score": pa.float32(),
    }
)
# A model remembers this many documents, the latest first, and each task gets them all.
MOST_REMEMBERED = 500_000
# A text of so few terms, such as "Wow. Unbelievable.", cannot speak against its link.
_FEW_TERMS = 2
# How many of a text's likeliest clusters, beside its first, are searched for its document's.
_SEARCHED = 20


def tied(model: TopicModel, rows: Rows, labeller: "Labeller") -> tuple[TopicModel, Rows]:
    """The model, which now knows the rows' long documents. If it cannot hold them all, the rows are joined to them."""
    if "addresses" not in rows.columns or not labeller.long_sources:
        return model, rows
    labeller = replace(labeller, links=None, places_muted=True, min_score=None)
    labelled = rows.map_partitions(partial(_documents, labeller), DOCUMENTS)
    documents = first_of_each(labelled, DOCUMENTS, "address").persist("documents")
    new = documents.top(MOST_REMEMBERED + 1, "linked_probability", "address").cast(DOCUMENTS)
    old = DOCUMENTS.empty_table() if model.links is None else model.links
    known = pa.concat_tables([new, old.filter(pc.invert(pc.is_in(old["address"], new["address"].combine_chunks())))])
    model = replace(model, links=known.slice(0, MOST_REMEMBERED))
    return model, joined(rows, documents, DOCUMENTS) if len(new) > MOST_REMEMBERED else rows


def _documents(labeller: "Labeller", pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for piece in pieces:
        piece = piece.filter(pc.and_(is_among(piece["source"], labeller.long_sources), piece["addresses"].is_valid()))
        if len(piece):
            labels = labeller.labelled(piece)
            rows, addresses = each_address(piece)
            own = finest_ids(labels["topic_path"]), labels["cluster"], labels["probability"], labels["score"]
            found = pa.table(own, names=DOCUMENTS.names[1:]).take(rows).add_column(0, "address", pa.array(addresses))
            yield found.drop_null()


def relinked(before: TopicModel, after: TopicModel) -> TopicModel:
    """An edited model, whose documents have the ids that their topics have now."""
    if before.links is None:
        return after
    heirs = pa.array(finest_heirs(before, after)).take(_finest(before.links, before.topics))
    ids = (pa.array(one, pa.int32()).take(heirs) for one in (after.topics.finest, after.topics.cluster_ids))
    links = pa.table([before.links["address"], *ids, *before.links.columns[3:]], schema=DOCUMENTS)
    return replace(after, links=links.drop_null())


def _finest(documents: pa.Table, topics: TopicTree) -> pa.ChunkedArray:
    """Each document's position among the finest topics, if any. An update may have divided or retired its topic."""
    ids, leaves = pa.array(topics.paths[::-1].ravel(), pa.int32()), np.indices(topics.paths.shape)[1].ravel()
    at = pc.coalesce(*(pc.index_in(documents[name], ids) for name in ("linked_topic", "linked_cluster")))
    return pa.chunked_array([leaves]).take(at)


@dataclass(frozen=True)
class Links:
    """What labelling needs to follow links.

    Attributes:
        documents: rows of `DOCUMENTS`, sorted by address.
        sizes: (C,) the long documents that each cluster has learned from.
    """

    documents: pa.Table
    sizes: np.ndarray

    @classmethod
    def of(cls, model: TopicModel) -> "Links | None":
        """Those of a model, if it has met documents with addresses."""
        if model.links is None:
            return None
        return cls(
            model.links.sort_by("address").combine_chunks(), model.sizes[model.fit.parameters.is_long].sum(axis=0)
        )

    def followed(self, labeller: "Labeller", piece: pa.Table, found: "Placed") -> "Placed":
        """Where some tokenised rows belong, given where their own words have put them."""
        linked = looked_up(piece, self.documents)
        if "linked_topic" in piece.column_names:
            linked = pa.table({name: pc.coalesce(piece[name], linked[name]) for name in linked.column_names})
        at = _finest(linked, labeller.topics)
        is_short = ~labeller.parameters.is_long[found.source]
        rows = np.flatnonzero(at.is_valid().to_numpy() & is_short & ~found.is_pinned)
        if not len(rows):
            return found
        linked, finest = linked.take(rows), at.take(rows).to_numpy()
        wanted = distinct(labeller.topics.cluster_ids)[1][finest]
        clusters, shares = self._weighed(labeller, piece.take(rows), wanted, linked["linked_probability"].to_numpy())
        follows = clusters[:, 0] == wanted
        rows, n_others = rows[follows], 1 + labeller.n_runners_up
        changed = {
            "is_known": True,
            "is_linked": True,
            "component": np.unique(labeller.finest_of, return_index=True)[1][finest[follows]],
            "probability": shares[follows, 0],
            "score": linked["linked_score"].to_numpy()[follows],
            "runners_up": clusters[follows, 1:n_others],
            "runner_up_probability": shares[follows, 1:n_others],
        }
        for name, values in changed.items():
            getattr(found, name)[rows] = values
        return found

    def _weighed(
        self, labeller: "Labeller", texts: pa.Table, wanted: np.ndarray, sureness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each text's likeliest clusters and their probabilities, if a link is as likely to be on its topic as not.

        The document's cluster c, of probability q, gains P(c | text) q / P(c), where P(c) is its share of documents.
        """
        own = replace(labeller, n_runners_up=_SEARCHED).place(texts)
        first = distinct(labeller.topics.cluster_ids)[1][labeller.finest_of[own.component]]
        clusters, shares = np.c_[first, own.runners_up], np.c_[own.probability, own.runner_up_probability]
        is_wanted, prior = clusters == wanted[:, None], (self.sizes[wanted] + 1) / (self.sizes + 1).sum()
        chance = np.where(is_wanted.any(axis=1), (shares * is_wanted).sum(axis=1), np.minimum(shares[:, -1], prior))
        gain = chance * sureness / prior
        shares = np.c_[chance + gain, np.where(is_wanted, 0, shares)] / (1 + gain)[:, None]
        # Nor can a text object from a cluster that no document is about, such as one of exclamations.
        has_few_terms = pc.count_substring(texts["terms"], SEPARATOR).to_numpy() < _FEW_TERMS
        is_silent = ~own.is_known | has_few_terms | (self.sizes[first] < 1)
        shares[is_silent] = 0
        shares[is_silent, 0] = sureness[is_silent]
        clusters = np.where(shares > 0, np.c_[wanted, clusters], -1)
        order = np.argsort(-shares, axis=1, kind="stable")
        return np.take_along_axis(clusters, order, 1), np.take_along_axis(shares, order, 1)
