"""Giving a new fit the ids, names and edits of an earlier model, wherever their topics match."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.mixture.counts import selection
from ddmafs_spark.model import edits
from ddmafs_spark.model.changes import Change, relabelled
from ddmafs_spark.model.hierarchy import distinct
from ddmafs_spark.model.topics import TopicModel

# Topics at least this alike are the same. Less keeps more ids, and more often hands one to another topic.
SAME = 0.55
# A topic with no match is a part of one that is this alike. Less turns births and retirements into splits and merges.
RELATED = 0.33
# The words by which a topic is compared. The rest add little to a cosine, and much to the time.
_PROFILE_WORDS = 300


def inherit(model: TopicModel, earlier: TopicModel) -> tuple[TopicModel, list[Change]]:
    """Renumber a new fit after an earlier model, and say what has changed.

    The clusters are matched with one another first, and then the remaining topics of all levels.
    """
    if not model.settings.model.n_clusters:
        model = _split_again(_at_chosen_level(model, earlier), earlier)
    parts, owners = _parts(earlier)
    heirs = _heirs(model, earlier, owners, _likeness(earlier, parts, model, _of_clusters(model)))
    model = edits.joined(model, _first_heirs(model, heirs))
    matches = {cluster.id: heirs[cluster.id] for cluster in model.clusters if cluster.id in heirs}
    matches |= _other_matches(model, earlier, matches)
    model = replace(_renumbered(model, earlier, matches), wording=earlier.wording.for_refit())
    return model, [*_changes(model, earlier, parts, owners), *relabelled(earlier, model)]


def _at_chosen_level(model: TopicModel, earlier: TopicModel) -> TopicModel:
    """If the user chose a level, take the one that is nearest to it in size."""
    if earlier.topics.depth == earlier.fit.level:
        return model
    distances = np.abs(np.log(np.array(model.topics.sizes) / earlier.topics.sizes[earlier.topics.depth]))
    return edits.level(model, int(distances.argmin()) + 1)


def _split_again(model: TopicModel, earlier: TopicModel) -> TopicModel:
    """Split the clusters that match the topics that the user had split."""
    topics = earlier.topics
    for depth in range(topics.depth, topics.cluster_depths.max()):
        is_split = np.isin(list(topics.by_id), topics.paths[depth, topics.cluster_depths > depth])
        pairs = _best_pairs(_likeness(earlier, earlier.members[is_split], model, _of_clusters(model)))
        for id_ in [model.clusters[index].id for _, index in pairs]:
            if model.topics.under(id_).sum() > 1:
                model = edits.split(model, id_)
    return model


def _parts(model: TopicModel) -> tuple[sp.csr_matrix, np.ndarray]:
    """(parts, K) the clusters as they were before any merge, and the id of the cluster that each is now in."""
    topics, finest = model.topics, model.fit.leaf_of
    is_finest = topics.cluster_depths[finest] == len(topics.paths) - 1
    part = np.where(is_finest, -2 - np.arange(len(finest)), topics.moved_from[finest])
    kinds, part_of = distinct((model.cluster_of.astype(np.int64) << 32) + part)
    owners = topics.cluster_ids[finest[np.unique(part_of, return_index=True)[1]]]
    return selection(part_of, len(kinds)).T.tocsr(), owners


def _of_clusters(model: TopicModel) -> sp.csr_matrix:
    return selection(model.cluster_of, len(model.clusters)).T.tocsr()


def _heirs(model: TopicModel, earlier: TopicModel, owners: np.ndarray, likeness: np.ndarray) -> dict[int, int]:
    """The id of the earlier topic that each new cluster carries on, if any. A name that both have settles it.

    New clusters that match the parts of one merged cluster are merged again, unless their number was asked for.
    """
    by_name = {name: id_ for id_, name in earlier.topics.names.items()}
    by_name |= {one.name: one.id for one in earlier.clusters if one.name}
    heirs = {one.id: by_name[one.name] for one in model.clusters if one.name in by_name}
    for index, cluster in enumerate(model.clusters):
        if cluster.id in heirs:
            own = np.flatnonzero(owners == heirs[cluster.id])
            likeness[own[np.argsort(-likeness[own, index])[:1]]] = likeness[:, index] = 0
    pairs = [(int(owners[part]), model.clusters[index]) for part, index in _best_pairs(likeness)]
    taken = set(heirs.values())
    for owner, cluster in sorted(pairs, key=lambda pair: not pair[1].name):
        if owner not in taken or not (cluster.name or model.settings.model.n_clusters):
            heirs[cluster.id] = owner
            taken.add(owner)
    return heirs


def _first_heirs(model: TopicModel, heirs: dict[int, int]) -> np.ndarray:
    """For each cluster, the index of the first that carries on the same topic."""
    index_of = {cluster.id: index for index, cluster in enumerate(model.clusters)}
    into, firsts = np.arange(len(index_of)), dict[int, int]()
    for id_, owner in heirs.items():
        into[index_of[id_]] = firsts.setdefault(owner, index_of[id_])
    return into


def _other_matches(model: TopicModel, earlier: TopicModel, matches: dict[int, int]) -> dict[int, int]:
    """Pair the topics that are left. Of those that are equally alike, the ones as far from their clusters win."""
    old, new = np.array(list(earlier.topics.by_id)), np.array(list(model.topics.by_id))
    is_old_free, is_new_free = ~np.isin(old, list(matches.values())), ~np.isin(new, list(matches))
    likeness = _likeness(earlier, earlier.members[is_old_free], model, model.members[is_new_free])
    old_steps, new_steps = _steps_from_cluster(earlier)[is_old_free], _steps_from_cluster(model)[is_new_free]
    likeness -= 0.001 * np.abs(old_steps[:, None] - new_steps)
    old, new = old[is_old_free].tolist(), new[is_new_free].tolist()
    return {new[column]: old[row] for row, column in _best_pairs(likeness)}


def _steps_from_cluster(model: TopicModel) -> np.ndarray:
    return np.array([topic.level - 1 - model.topics.depth for topic in model.topics.all], np.float32)


def _best_pairs(likeness: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pair rows with columns that are the same topic, the most alike first."""
    rows, columns = np.nonzero(likeness >= SAME)
    order = np.argsort(-likeness[rows, columns], kind="stable")
    taken_rows, taken_columns = set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in taken_rows and column not in taken_columns:
            taken_rows.add(row)
            taken_columns.add(column)
            yield row, column


def _renumbered(model: TopicModel, earlier: TopicModel, matches: dict[int, int]) -> TopicModel:
    """Give matched topics their earlier ids, names and mutes, and the others ids that have never been used."""
    first_id, were = earlier.memory.next_id, earlier.topics.by_id
    fresh = {id_: first_id + at for at, id_ in enumerate(sorted(model.topics.by_id.keys() - matches.keys()))}
    topics = model.topics.renumbered(matches | fresh)
    names = dict(topics.names)
    for id_, name in earlier.topics.names.items():
        heir = next((one for one in (id_, *earlier.topics.aliases(id_)) if one in topics.by_id), None)
        if heir is not None and topics.by_id[heir].name is None and name not in names.values():
            names[heir] = name
    # A broad topic of which all was muted may hold more now, so only clusters and their parts pass a mute on.
    is_within = np.arange(len(earlier.topics.paths))[:, None] >= earlier.topics.cluster_depths
    muted = [id_ for id_ in np.unique(earlier.topics.paths[is_within]).tolist() if were[id_].muted]
    model = model.with_topics(replace(topics, names=names, is_muted=np.isin(topics.paths, muted).sum(axis=0) > 0))
    return replace(model, saved_memory=replace(model.memory, next_id=first_id + len(fresh)))


def _changes(model: TopicModel, earlier: TopicModel, parts: sp.csr_matrix, owners: np.ndarray) -> Iterator[Change]:
    """The clusters that have come and gone. One that is now a broader topic has only been split."""
    likeness, were = _likeness(earlier, parts, model, _of_clusters(model)), {one.id for one in earlier.clusters}
    for id_, index in sorted((one.id, index) for index, one in enumerate(model.clusters) if one.id not in were):
        parent = int(owners[likeness[:, index].argmax()]) if likeness[:, index].max() >= RELATED else None
        yield Change("birth" if parent is None else "split", id_, parent)
    kept = set(model.topics.paths[np.arange(len(model.topics.paths))[:, None] <= model.topics.cluster_depths].tolist())
    for id_ in (one.id for one in earlier.clusters if one.id not in kept):
        own = likeness[owners == id_].max(axis=0)
        into = model.clusters[own.argmax()].id if own.max() >= RELATED else None
        yield Change("retirement" if into is None else "merge", id_, into)


def _likeness(earlier: TopicModel, old_groups: sp.spmatrix, model: TopicModel, new_groups: sp.spmatrix) -> np.ndarray:
    """(old groups, new groups) the cosine of their marking words, against one background for both."""
    same_terms = earlier.settings.text.language == model.settings.text.language
    old, new = (one.vocabulary.terms if same_terms else one.vocabulary.words for one in (earlier, model))
    codes = pa.concat_arrays([old, new]).dictionary_encode().indices.to_numpy()
    tables = [
        one.word_counts.T @ selection(own, codes.max() + 1)
        for one, own in ((earlier, codes[: len(old)]), (model, codes[len(old) :]))
    ]
    background = np.mean([np.asarray(table.sum(axis=0)).ravel() / table.sum() for table in tables], axis=0)
    return (_profiles(old_groups @ tables[0], background) @ _profiles(new_groups @ tables[1], background).T).toarray()


def _profiles(counts: sp.spmatrix, background: np.ndarray) -> sp.csr_matrix:
    """Rows of length 1: each word's rate in a topic, times how far it stands above the background."""
    cells = sp.coo_matrix(counts)
    cells.eliminate_zeros()
    rates = cells.data / np.bincount(cells.row, cells.data)[cells.row]
    marks = rates * np.log1p(rates / background[cells.col])
    order = np.lexsort((-marks, cells.row))
    best = order[np.arange(len(order)) - np.searchsorted(cells.row[order], cells.row[order]) < _PROFILE_WORDS]
    rows, marks = cells.row[best], marks[best]
    marks = marks / np.sqrt(np.bincount(rows, marks**2))[rows]
    return sp.csr_matrix((marks, (rows, cells.col[best])), cells.shape, dtype=np.float32)
