"""Calibrating the threshold of a weak fit on the texts that a model was fitted to."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import with_columns
from ddmafs_spark.corpus.terms import sample_texts, split
from ddmafs_spark.corpus.vector_space import DIRECTION
from ddmafs_spark.model.closeness import Thresholds, cosines, profiles
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.text.tokeniser import SEPARATOR

# The most of the fit's own kind of text that may be called weak. More catches more strays, and doubts more good texts.
FALSE_ALARMS = 0.08
# Distinct texts of each source that set its threshold: enough for that share to be right within about a point.
_SHORT_SAMPLE, _LONG_SAMPLE = 5_000, 1_000
# The cosine of two random vectors has a standard error of one over the root of their length.
_CHANCE_ERRORS = 2


def calibrated(model: TopicModel, tokenised: Rows) -> TopicModel:
    """The model with a threshold for each source that has none, from the rows that it has just counted.

    A threshold is set once. Were it set by each batch, a batch of strays would lower it until they passed.
    """
    new = [source for source in model.sources if source.name not in model.thresholds]
    if not new:
        return model
    quota = {one.name: _LONG_SAMPLE if one.is_long else _SHORT_SAMPLE for one in new}
    vectors = [DIRECTION.field("direction")] if "direction" in tokenised.columns else []
    sample = sample_texts(tokenised, quota, *vectors)
    labeller, unseen = Labeller.of(model, new), profiles(model.fit, left_out=1)
    texts = {one.name: sample.filter(pc.equal(sample["source"], one.name)) for one in new}
    found = {name: _thresholds(labeller, replace(labeller, profiles=unseen), own) for name, own in texts.items()}
    return replace(model, thresholds={**model.thresholds, **{name: one for name, one in found.items() if one}})


def _thresholds(labeller: Labeller, as_unseen: Labeller, texts: pa.Table) -> Thresholds | None:
    """A text is weak if it fits worse than nearly all of the fit's own, and no better than shuffled words mostly do."""
    own, shuffled = as_unseen.place(texts), labeller.place(_shuffled(texts))
    if not own.is_known.any():
        return None
    words = min(
        np.quantile(own.closeness[own.is_known], FALSE_ALARMS), np.median(shuffled.closeness[shuffled.is_known])
    )
    return Thresholds(float(words), _least_similarity(labeller, labeller.vectors(texts), own.component))


def _least_similarity(labeller: Labeller, vectors: np.ndarray, components: np.ndarray) -> float | None:
    """Each text is taken out of its centre. Vectors that are no nearer to it than chance puts them get no threshold."""
    rows = vectors.any(axis=1)
    counted = labeller.space.smoothed(vectors[rows]) if labeller.space else vectors[rows]
    similarity = cosines(vectors[rows], labeller.vector_sums[components[rows]] - counted)
    if not rows.any() or np.median(similarity) < _CHANCE_ERRORS / np.sqrt(vectors.shape[1]):
        return None
    return float(np.quantile(similarity, FALSE_ALARMS))


def _shuffled(texts: pa.Table) -> pa.Table:
    """Texts of the same lengths, with the words dealt out afresh."""
    starts, coded = split(texts["terms"])
    terms = coded.dictionary_decode().take(np.random.default_rng(0).permutation(len(coded)))
    dealt = pc.binary_join(pa.ListArray.from_arrays(starts.astype(np.int32), terms), SEPARATOR)
    return with_columns(texts, terms=dealt)
