"""A fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core.results import Fit
from ddmafs_spark.core.tree import merge_tree
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.model.memory import Memory, shares
from ddmafs_spark.text.tokeniser import Tokeniser


@dataclass(frozen=True)
class SourceKind:
    """A source's name, and whether it holds long documents."""

    name: str
    is_long: bool


@dataclass(frozen=True)
class Cluster:
    """The number that users know a cluster by, the name that they gave it, and whether they muted it."""

    id: int
    name: str | None = None
    muted: bool = False


@dataclass(frozen=True)
class TopicModel:
    """Everything that is needed to label, describe and update.

    Attributes:
        sources: in the order of the fit's S axis.
        clusters: indexed by `fit.cluster_of`.
        saved_tree: the merge tree, where it has been worked out before.
        saved_memory: None in a model that has just been fitted.
    """

    settings: FitSettings
    vocabulary: Vocabulary
    sources: tuple[SourceKind, ...]
    clusters: tuple[Cluster, ...]
    fit: Fit
    saved_tree: Any = field(default=None, repr=False, compare=False)
    saved_memory: Memory | None = field(default=None, repr=False, compare=False)

    @property
    def tokeniser(self) -> Tokeniser:
        """Makes terms as they were made for the fit."""
        return Tokeniser(self.settings.text)

    @cached_property
    def tree(self) -> np.ndarray:
        """(C - 1, 3) left, right and height of each merge, in SciPy's linkage numbering over the clusters' indices."""
        return merge_tree(self.fit) if self.saved_tree is None else self.saved_tree

    @cached_property
    def memory(self) -> Memory:
        """What `update` needs beside the evidence."""
        if self.saved_memory is not None:
            return self.saved_memory
        next_id = max(cluster.id for cluster in self.clusters) + 1
        return Memory(next_id, shares(self.vocabulary.documents), shares(self.fit.evidence.documents.sum(axis=0)))

    @property
    def sizes(self) -> np.ndarray:
        """(S, C) the documents that the model has learned from."""
        fit = self.fit
        return np.array([np.bincount(fit.cluster_of, row, len(self.clusters)) for row in fit.evidence.documents])


def number_clusters(fit: Fit, names: list[str]) -> tuple[Cluster, ...]:
    """Number a new fit's clusters from 0, those with the most short texts first. The first ones take the names."""
    is_long, documents = fit.parameters.is_long, fit.evidence.documents
    short, long = (np.bincount(fit.cluster_of, documents[mask].sum(axis=0)) for mask in (~is_long, is_long))
    ids = np.argsort(np.lexsort((-long, -short)))
    return tuple(Cluster(int(id_), names[index] if index < len(names) else None) for index, id_ in enumerate(ids))


def grouped(owners: Sequence[Cluster]) -> tuple[tuple[Cluster, ...], np.ndarray]:
    """The distinct clusters and a fit's `cluster_of`, from the cluster of each component."""
    index = {cluster: position for position, cluster in enumerate(dict.fromkeys(owners))}
    return tuple(index), np.array([index[cluster] for cluster in owners], np.int32)
