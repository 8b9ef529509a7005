"""A fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.vector_space import VectorSpace
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.parameters import Fit, Parameters
from ddmafs_spark.mixture.posterior import mean_parameters
from ddmafs_spark.mixture.prior import Prior, WeightedCounts
from ddmafs_spark.model.categories import Categories
from ddmafs_spark.model.closeness import Thresholds, profiles
from ddmafs_spark.model.hierarchy import Topic, TopicTree, distinct, numbered, positions
from ddmafs_spark.model.memory import Memory, shares
from ddmafs_spark.model.topic_history import History
from ddmafs_spark.model.wording import Wording
from ddmafs_spark.text.boilerplate import Boilerplate
from ddmafs_spark.text.tokeniser import Tokeniser


@dataclass(frozen=True)
class SourceKind:
    """A source's name, and whether it holds long documents."""

    name: str
    is_long: bool


@dataclass(frozen=True)
class TopicModel:
    """Everything that is needed to label, describe and update.

    The mixture's K components make up F finest topics, by `fit.leaf_of`. Those make up the C clusters.

    Attributes:
        sources: in the order of the fit's S axis.
        topics: the levels over the finest topics.
        saved_memory: None in a model that has just been fitted.
        thresholds: those of a weak fit, by the source's name.
        space: how sentence vectors are read, if the model was fitted with any.
        links: the long documents that short texts may link to, as `linking.DOCUMENTS`.
    """

    settings: FitSettings
    vocabulary: Vocabulary
    sources: tuple[SourceKind, ...]
    topics: TopicTree
    fit: Fit
    saved_memory: Memory | None = field(default=None, repr=False, compare=False)
    wording: Wording = field(default_factory=Wording, repr=False, compare=False)
    history: History = field(default_factory=History, repr=False, compare=False)
    thresholds: Mapping[str, Thresholds] = field(default_factory=dict)
    space: VectorSpace | None = field(default=None, repr=False, compare=False)
    boilerplate: Boilerplate = field(default_factory=Boilerplate, repr=False)
    links: pa.Table | None = field(default=None, repr=False, compare=False)
    categories: Categories = field(default_factory=Categories, repr=False, compare=False)

    @property
    def tokeniser(self) -> Tokeniser:
        """Makes terms as they were made for the fit. `short` and `long` also stand for the first source of a kind."""
        firsts = {"long" if one.is_long else "short": one.name for one in reversed(self.sources)}
        aliases = firsts | {one.name: one.name for one in self.sources}
        return Tokeniser(self.settings.text, self.boilerplate.with_aliases(aliases))

    @cached_property
    def clusters(self) -> tuple[Topic, ...]:
        """The topics that the column `cluster` takes its values from."""
        return tuple(self.topics.by_id[id_] for id_ in distinct(self.topics.cluster_ids)[0].tolist())

    @cached_property
    def cluster_of_finest(self) -> np.ndarray:
        """(F,) each finest topic's index in `clusters`."""
        return distinct(self.topics.cluster_ids)[1]

    @cached_property
    def category_of_finest(self) -> pa.Array:
        """(F,) the name of each finest topic's category, or null."""
        return self.categories.of_finest(self.topics)

    @property
    def cluster_of(self) -> np.ndarray:
        """(K,) each component's index in `clusters`."""
        return self.cluster_of_finest[self.fit.leaf_of]

    @cached_property
    def members(self) -> sp.csr_matrix:
        """(T, K) ones for the components of each of `topics.all`."""
        paths = self.topics.paths[:, self.fit.leaf_of]
        rows, columns = positions(paths.ravel(), np.array(list(self.topics.by_id))), np.indices(paths.shape)[1].ravel()
        return sp.csr_matrix((np.ones(paths.size), (rows, columns)))

    @cached_property
    def profiles(self) -> sp.csr_matrix:
        """(K, V) what a text is compared with, to tell whether it is a weak fit."""
        return profiles(self.fit)

    @cached_property
    def memory(self) -> Memory:
        """What `update` needs beside the evidence."""
        if self.saved_memory is not None:
            return self.saved_memory
        next_id = int(self.topics.paths.max()) + 1
        return Memory(next_id, shares(self.vocabulary.documents), shares(self.fit.counts.documents.sum(axis=0)))

    @property
    def sizes(self) -> np.ndarray:
        """(S, C) the documents that the model has learned from."""
        return np.array([np.bincount(self.cluster_of, row, len(self.clusters)) for row in self.fit.counts.documents])

    @property
    def word_counts(self) -> sp.csr_matrix:
        """(V, K) those of all sources together."""
        return self.fit.counts.pooled(np.ones(len(self.sources), bool))

    @cached_property
    def prior(self) -> Prior:
        """That of the fit's components."""
        return Prior.of_fit(self.fit)

    def parameters_for(self, counts: Counts, prior: Prior | None = None) -> Parameters:
        """The posterior means of other components over the same words, as one level."""
        prior, gamma = prior or self.prior, self.fit.parameters.is_discriminative
        return mean_parameters(WeightedCounts.of(counts, prior), prior, self.settings.model.alpha, gamma)

    def with_warnings(self, *warnings: str) -> "TopicModel":
        """The model with these as the warnings of the run that made it."""
        return replace(self, fit=replace(self.fit, warnings=warnings))

    def with_topics(self, topics: TopicTree, finest_of: np.ndarray | None = None) -> "TopicModel":
        """The model under another tree. `finest_of` is each component's position in it, if that has changed."""
        finest_of = self.fit.leaf_of if finest_of is None else finest_of
        fit = replace(self.fit, leaf_of=finest_of.astype(np.int32), broader=numbered(topics.paths[:-1]))
        return replace(self, topics=topics, fit=fit, saved_memory=self.memory)


def number_clusters(fit: Fit) -> TopicTree:
    """Number a new fit's topics: the clusters from 0, then the other levels from broad to fine.

    Within a level, those with the most short texts come first.
    """
    is_long, documents, paths = fit.parameters.is_long, fit.counts.documents, fit.paths
    next_id = 0
    for depth in sorted(range(len(paths)), key=lambda depth: depth != fit.level):
        groups = paths[depth][fit.leaf_of]
        short, long = (np.bincount(groups, documents[mask].sum(axis=0)) for mask in (~is_long, is_long))
        paths[depth] = next_id + np.argsort(np.lexsort((-long, -short)))[paths[depth]]
        next_id += len(short)
    return TopicTree.of(paths, fit.level)
