"""The vocabulary after a batch: new words come in, and at the cap the stalest leave."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ddmafs_spark.config.fit import CorpusSettings
from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.model.memory import FRESHNESS_KEPT, Memory, Waiting, shares


@dataclass(frozen=True)
class Grown:
    """The next vocabulary.

    Attributes:
        origins: (V,) each word's index in the earlier vocabulary, or -1.
    """

    vocabulary: Vocabulary
    origins: np.ndarray
    freshness: np.ndarray
    waiting: Waiting


def grow(known: Vocabulary, memory: Memory, batch: Vocabulary, settings: CorpusSettings) -> Grown:
    """Add a batch's terms. One that is too rare so far waits, so that a word that comes once a day gets in."""
    is_new = known.find(batch.terms) < 0
    terms = pa.concat_arrays([known.terms, batch.terms.filter(pa.array(is_new))])
    words = pa.concat_arrays([known.words, batch.words.filter(pa.array(is_new))])
    # The candidates are the known terms, the batch's new ones, and then those that go on waiting unseen.
    waiting, hashes = memory.waiting, hash_strings(terms)
    hashes = np.r_[hashes, waiting.hashes[~np.isin(waiting.hashes, hashes)]]
    order = np.argsort(hashes, kind="stable")
    documents, freshness = np.zeros(len(hashes), np.int64), np.zeros(len(hashes))
    for own, counts, fresh in (
        (hashes[: len(known)], known.documents, FRESHNESS_KEPT * memory.word_freshness),
        (waiting.hashes, waiting.documents, FRESHNESS_KEPT * waiting.freshness),
        (hash_strings(batch.terms), batch.documents, shares(batch.documents)),
    ):
        at = order[np.searchsorted(hashes, own, sorter=order)]
        documents[at] += counts
        freshness[at] += fresh

    # Ties fall differently in each update, so that no word is always the one left out.
    ranked = np.lexsort((combine(hashes, np.full_like(hashes, memory.updates)), -freshness))
    is_ready = (ranked < len(known)) | ((ranked < len(terms)) & (documents[ranked] >= settings.min_documents))
    kept = np.sort(ranked[is_ready][: settings.max_vocabulary])
    rest = ranked[~np.isin(ranked, kept)][: settings.max_vocabulary]
    rest = rest[np.argsort(hashes[rest])]
    return Grown(
        Vocabulary(terms.take(kept), words.take(kept), documents[kept]),
        np.where(kept < len(known), kept, -1),
        freshness[kept],
        Waiting(hashes[rest], documents[rest], freshness[rest]),
    )
