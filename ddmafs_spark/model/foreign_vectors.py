"""Telling another encoder's vectors from those of a new subject, though both lie far from every topic.

The words tell them apart. Texts that have a topic's words must also have vectors near its centre.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.vector_space import foreign_vectors
from ddmafs_spark.corpus.vocabulary import count_matrix, once_each
from ddmafs_spark.model.closeness import cosines
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel

_SAMPLE = 2_000
# A topic recurs if the words of its new texts, together, have this cosine with its profile.
_RECURS = 0.4
# A new subject may have the words of one or two topics in another sense.
_LEAST_TOPICS, _LEAST_TEXTS = 3, 10
# The cosine of those texts' mean vector with the centre is about 0.8, and about 0 from another encoder.
_LEAST_COSINE = 0.2


def check_same_encoder(model: TopicModel, rows: Rows, sources: Mapping[str, int]) -> None:
    """Refuse given vectors that have nothing to do with the topics that their texts' words belong to."""
    if not model.space or model.space.encoder:
        return
    sample = rows.select("source", "terms", "key", "direction").top(_SAMPLE, "key", "source")
    for name, index in sources.items():
        texts = sample.filter(pc.and_(pc.equal(sample["source"], name), sample["direction"].is_valid()))
        if len(texts) < _LEAST_TEXTS or index >= len(model.sources):
            continue
        labeller = Labeller.of(model, [replace(model.sources[index], name=name)])
        # A source has no such threshold if its vectors said nothing of the topics in the fit either.
        if (own := labeller.thresholds[index]) and own.vector is not None and _disagree(labeller, texts):
            raise foreign_vectors(name)


def _disagree(labeller: Labeller, texts: pa.Table) -> bool:
    by_words = labeller.place(texts.drop_columns("direction"))
    shape = labeller.profiles.shape[0], len(texts)
    members = sp.csr_matrix((by_words.is_known * 1.0, (by_words.component, np.arange(len(texts)))), shape)
    starts, words = labeller.vocabulary.look_up(texts["terms"])
    counts = members @ once_each(count_matrix(starts, words, len(labeller.vocabulary)))
    lengths = np.sqrt(np.maximum(members @ np.diff(starts), 1))
    recurs = np.asarray(counts.sqrt().multiply(labeller.profiles).sum(axis=1)).ravel() > _RECURS * lengths
    recurs &= labeller.vector_sums.any(axis=1)
    sizes = (members @ np.ones(len(texts)))[recurs]
    if len(sizes) < _LEAST_TOPICS or sizes.sum() < _LEAST_TEXTS:
        return False
    near = cosines(members @ labeller.vectors(texts), labeller.vector_sums)[recurs]
    return bool(np.average(near, weights=sizes) < _LEAST_COSINE)
