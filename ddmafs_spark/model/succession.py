"""A model's clusters through an update: what the update starts from, and the ids, names and changes that it leaves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ddmafs_spark.core.adaptive.method import TEMPERATURES
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.results import Fit
from ddmafs_spark.core.update import evidence
from ddmafs_spark.core.update.fold import Earlier, Folded, birth_price
from ddmafs_spark.model.changes import Change
from ddmafs_spark.model.growth import Grown
from ddmafs_spark.model.memory import FRESHNESS_KEPT, shares
from ddmafs_spark.model.topics import Cluster, TopicModel, grouped


def component_names(model: TopicModel, wanted: Sequence[str]) -> list[str | None]:
    """The name that pins a text to each component: a named cluster's largest, and one more for each new name."""
    names: list[str | None] = [None] * len(model.fit.cluster_of)
    for k in np.argsort(-model.fit.evidence.documents.sum(axis=0), kind="stable"):
        name = model.clusters[model.fit.cluster_of[k]].name
        names[k] = None if name in names else name
    return names + sorted(set(wanted).difference(names))


def earlier_of(model: TopicModel, grown: Grown, is_long: np.ndarray, n_components: int, fading: float) -> Earlier:
    """The model as the update sees it. A new word is discriminative and of average weight."""
    fit, prior, n_opened = model.fit, Prior.of_fit(model.fit), n_components - len(model.fit.cluster_of)
    counts = evidence.faded(evidence.reworded(fit.evidence, grown.origins, len(is_long)), fading)
    weights = np.append(prior.word_weights, np.float32(1))[grown.origins]
    return Earlier(
        evidence.widened(counts, n_components),
        replace(prior, word_counts=evidence.word_counts(counts), is_long=is_long, word_weights=weights),
        np.append(fit.parameters.is_discriminative, True)[grown.origins],
        fit.hyperparameters.get("birth_price") or birth_price(fit),
        np.append(_is_edited(model)[fit.cluster_of], np.ones(n_opened, bool)),
        np.append(FRESHNESS_KEPT * model.memory.component_freshness, np.zeros(n_opened)),
        n_opened,
    )


def succeed(
    model: TopicModel, earlier: Earlier, folded: Folded, grown: Grown, names: Sequence[str | None]
) -> tuple[TopicModel, list[Change]]:
    """The model with its next vocabulary, fit, clusters and memory, and what became of its clusters."""
    owners, changes, next_id = _clusters_after(model, names, folded)
    clusters, cluster_of = grouped(owners)
    temperature = np.where(folded.parameters.is_long, *TEMPERATURES[::-1])
    temperature[: len(model.sources)] = model.fit.temperature
    gamma_mean = np.append(model.fit.gamma_mean, 1.0)[grown.origins]
    learned = {"beta": float(folded.prior.beta), "omega": float(gamma_mean.mean()), "birth_price": earlier.price}
    fit = Fit(
        folded.parameters, cluster_of, folded.evidence, gamma_mean, temperature, model.fit.hyperparameters | learned
    )
    memory = replace(
        model.memory,
        next_id=next_id,
        word_freshness=grown.freshness,
        component_freshness=np.pad(earlier.freshness, (0, folded.kept[-1]))[folded.kept] + shares(folded.batch_sizes),
        updates=model.memory.updates + 1,
    )
    return TopicModel(model.settings, grown.vocabulary, model.sources, clusters, fit, saved_memory=memory), changes


def _clusters_after(
    model: TopicModel, names: Sequence[str | None], folded: Folded
) -> tuple[list[Cluster], list[Change], int]:
    """The cluster of each of the next fit's components, the changes, and the next unused id.

    A part that splits from a cluster that the user has named, muted or merged stays in that cluster.
    """
    owners = {k: model.clusters[index] for k, index in enumerate(model.fit.cluster_of)}
    n_before, next_id, is_edited = len(owners), model.memory.next_id, _is_edited(model)[model.fit.cluster_of]
    changes, kept = [], folded.kept.tolist()
    for k in range(len(names)):
        into = folded.merged.get(k)
        if into is not None and k >= n_before:
            owners[into] = replace(owners[into], name=names[k])
            changes.append(Change("rename", owners[into].id))
        elif k not in kept:
            changes.append(Change("retirement" if into is None else "merge", owners[k].id, _id(owners, into)))
    for _, k in sorted((-size, k) for k, size in zip(kept, folded.batch_sizes, strict=True) if k >= n_before):
        parent = folded.parents.get(k)
        if parent is not None and is_edited[parent]:
            owners[k] = owners[parent]
        else:
            owners[k], next_id = Cluster(next_id, names[k] if k < len(names) else None), next_id + 1
            changes.append(Change("birth" if parent is None else "split", owners[k].id, _id(owners, parent)))
    return [owners[k] for k in kept], changes, next_id


def _id(owners: dict[int, Cluster], component: int | None) -> int | None:
    return None if component is None else owners[component].id


def _is_edited(model: TopicModel) -> np.ndarray:
    is_merged = np.bincount(model.fit.cluster_of) > 1
    return is_merged | [cluster.muted or cluster.name is not None for cluster in model.clusters]
