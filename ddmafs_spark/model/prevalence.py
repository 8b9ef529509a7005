"""How many texts of each cluster a batch has by its words alone, wherever the texts were put.

An update may hand the texts of a vague cluster, or of a near twin, to another. Their words come as often as ever then,
which tells that from a subject that fades or grows.
"""

import numpy as np

from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.model.closeness import divergence
from ddmafs_spark.model.hierarchy import distinct, positions
from ddmafs_spark.model.topics import TopicModel


def leeways(before: TopicModel, past: Counts, after: TopicModel, batch: Counts) -> dict[int, float]:
    """For each earlier cluster that a word marks, the most short texts that it may have beyond those that it was given.

    The batch, without its new clusters, is taken for a mixture of one cluster and the others, in the shares that give
    that cluster's marking words their uses. Each of the counts is by the components of its model.
    """
    ids, is_short = distinct(before.topics.cluster_ids)[0], ~after.fit.parameters.is_long
    past, batch = (
        counts.regrouped(positions(model.topics.cluster_ids[model.fit.leaf_of], ids), len(ids))
        for model, counts in ((before, past), (after, batch))
    )
    words = past.pooled(is_short)
    sizes, tokens = past.documents[is_short].sum(axis=0), past.tokens[is_short].sum(axis=0)
    earlier, uses = (counts.word_counts[is_short].sum(axis=0) for counts in (past, batch))
    n_before, n_now = max(earlier.sum(), 1), uses[earlier > 0].sum()

    marks = divergence(words, sizes.sum())
    own = marks.multiply(words.T) @ np.ones(len(uses))
    by_others = (marks @ earlier - own) / np.maximum(n_before - tokens, 1)
    lead = own - by_others * tokens
    error = np.sqrt(marks.power(2) @ (uses + (n_now / n_before) ** 2 * earlier))
    most = sizes * (marks @ uses - by_others * n_now + TUNING.deviations * error)
    given = batch.documents[is_short].sum(axis=0)
    return {int(ids[at]): most[at] / lead[at] - given[at] for at in np.flatnonzero(lead > 0)}
