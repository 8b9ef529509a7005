"""Calibrating the threshold of a weak fit on the texts that a model was fitted to."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.terms import split
from ddmafs_spark.model.closeness import Thresholds, profiles
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.text.tokeniser import SEPARATOR

# The most of the fit's own kind of text that may be called weak. More catches more strays, and doubts more good texts.
FALSE_ALARMS = 0.08
# Distinct texts of each source that set its threshold: enough for that share to be right within about a point.
_SHORT_SAMPLE, _LONG_SAMPLE = 5_000, 1_000
_SAMPLE = pa.schema({"source": pa.string(), "terms": pa.string(), "key": pa.int64()})


def calibrated(model: TopicModel, tokenised: Rows) -> TopicModel:
    """The model with a threshold for each source that has none, from the rows that it has just counted.

    A threshold is set once. Were it set by each batch, a batch of strays would lower it until they passed.
    """
    new = [source for source in model.sources if source.name not in model.thresholds]
    if not new:
        return model
    lowest = partial(_lowest, {one.name: _LONG_SAMPLE if one.is_long else _SHORT_SAMPLE for one in new})
    sample = lowest(tokenised.select(*_SAMPLE.names).aggregate(lowest, lowest, _SAMPLE, by=["source"]))
    labeller, unseen = Labeller.of(model, new), profiles(model.fit, left_out=1)
    texts = {one.name: sample.filter(pc.equal(sample["source"], one.name)) for one in new}
    found = {name: _thresholds(labeller, replace(labeller, profiles=unseen), own) for name, own in texts.items()}
    return replace(model, thresholds={**model.thresholds, **{name: one for name, one in found.items() if one}})


def _thresholds(labeller: Labeller, as_unseen: Labeller, texts: pa.Table) -> Thresholds | None:
    """A text is weak if it fits worse than nearly all of the fit's own, and no better than shuffled words mostly do."""
    own, by_chance = _closeness(as_unseen, texts), _closeness(labeller, _shuffled(texts))
    if not len(own):
        return None
    return Thresholds(float(min(np.quantile(own, FALSE_ALARMS), np.median(by_chance))))


def _closeness(labeller: Labeller, texts: pa.Table) -> np.ndarray:
    found = labeller.place(texts.append_column("pin", pa.nulls(len(texts), pa.string())))
    return found.closeness[found.is_known]


def _shuffled(texts: pa.Table) -> pa.Table:
    """Texts of the same lengths, with the words dealt out afresh."""
    starts, coded = split(texts["terms"])
    terms = coded.dictionary_decode().take(np.random.default_rng(0).permutation(len(coded)))
    dealt = pc.binary_join(pa.ListArray.from_arrays(starts.astype(np.int32), terms), SEPARATOR)
    return texts.set_column(texts.column_names.index("terms"), "terms", dealt)


def _lowest(quota: dict[str, int], table: pa.Table) -> pa.Table:
    """Each source's distinct texts with the lowest keys, which is a uniform sample."""
    parts = []
    for name, most in quota.items():
        own = table.filter(pc.and_(pc.equal(table["source"], name), pc.not_equal(table["terms"], "")))
        parts.append(own.take(np.unique(own["key"].to_numpy(), return_index=True)[1][:most]))
    return pa.concat_tables(parts)
