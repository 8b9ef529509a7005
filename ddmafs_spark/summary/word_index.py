"""What the report needs of a model's words: their counts to search by, and which of them it must not show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.config.text import NO_LANGUAGE
from ddmafs_spark.mixture.counts import selection
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.hidden import quoted, showable
from ddmafs_spark.text.stop_words import stop_list


@dataclass(frozen=True)
class WordIndex:
    """The V words that may be shown, in the F finest topics.

    Attributes:
        counts: (V, F).
        topics, documents: (F,) the topics' ids, and the documents that the model has learned each from.
        stop_words: those of the model's language, which a query may have too.
        quoted: masks texts as the model's examples are masked.
    """

    words: pa.Array
    terms: pa.Array
    counts: sp.csr_matrix
    topics: np.ndarray
    documents: np.ndarray
    stop_words: list[str | None]
    quoted: Callable[[Sequence[str | None]], list[str | None]]


def word_index(model: TopicModel) -> WordIndex:
    """The counts by which `search` ranks the topics."""
    fit, vocabulary, finest = model.fit, model.vocabulary, model.topics.finest
    shown = np.flatnonzero(showable(model))
    counts = model.word_counts[shown] @ selection(fit.leaf_of, len(finest))
    documents = np.bincount(fit.leaf_of, fit.counts.documents.sum(axis=0), len(finest))
    words, terms = vocabulary.words.take(shown), vocabulary.terms.take(shown)
    language = model.settings.text.language
    stop_words = quoted(model, [] if language == NO_LANGUAGE else sorted(stop_list(language)))
    return WordIndex(words, terms, sp.csr_matrix(counts), finest, documents, stop_words, partial(quoted, model))
