"""Counting the terms of a corpus."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat, summed
from ddmafs_spark.corpus.token_packs import SPELLINGS, unpack
from ddmafs_spark.corpus.vocabulary import Vocabulary

_WORDS = pa.schema([("term", pa.string()), ("form", pa.string()), ("documents", pa.int64())])


def count_vocabulary(packs: Rows, min_documents: int, limit: int) -> Vocabulary:
    """The terms that at least `min_documents` have, the most frequent first, and no more than `limit` of them."""
    spellings = packs.select("spellings").map_partitions(_partial_counts, SPELLINGS).repartition_by("term")
    words = spellings.map_partitions(partial(_words, min_documents), _WORDS).top(limit, "documents", "term")
    return Vocabulary(flat(words["term"]), flat(words["form"]), words["documents"].to_numpy())


def _summed(tables: Iterator[pa.Table]) -> pa.Table:
    total = SPELLINGS.empty_table()
    for table in tables:
        total = summed(pa.concat_tables([total, table.cast(SPELLINGS)]), "term", "form")
    return total


def _partial_counts(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    yield _summed(pa.concat_tables(unpack(piece["spellings"])).select(SPELLINGS.names) for piece in pieces)


def _words(min_documents: int, pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Give each term its total of documents and its most used form."""
    ranked = _summed(pieces).sort_by([("uses", "descending"), ("form", "ascending")])
    terms = flat(ranked["term"]).dictionary_encode().indices.to_numpy()
    documents = np.bincount(terms, ranked["documents"].to_numpy()).astype(np.int64)
    words = ranked.take(np.unique(terms, return_index=True)[1]).select(["term", "form"])
    yield words.append_column("documents", pa.array(documents)).filter(pa.array(documents >= min_documents))
