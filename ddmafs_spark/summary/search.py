"""Finding the topics that some words belong to, over the whole vocabulary, and by meaning if there is an encoder."""

import numpy as np
import pyarrow as pa
from scipy.special import betainc

from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.closeness import cosines
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.marks import marks_of

# A topic has a word if chance would give it so many of the word's documents less often than this.
_BY_CHANCE = 0.01
_FOUND = pa.schema(
    {
        "cluster": pa.int32(),
        "label": pa.string(),
        "relevance": pa.float64(),
        "n_short": pa.int64(),
        "top_words": pa.list_(pa.string()),
        "topic": pa.int32(),
        "topic_label": pa.string(),
    }
)


def search(model: TopicModel, query: str, top: int = 5) -> pa.Table:
    """The clusters that fit a query, best first, each with the topic within it that fits best. There may be none."""
    if not isinstance(query, str) or not query.strip():
        raise UserError(f"The query must be some words, but is {query!r}.")
    if not isinstance(top, int | np.integer) or top < 1:
        raise UserError(f"--top must be a whole number of at least 1, but is {top!r}.")
    best = _best_of_clusters(model, np.maximum(_by_words(model, query), _by_meaning(model, query)))[:top]
    levels = marks_of(model) if best else []
    marks = {id_: shown for one in levels for id_, *shown in zip(one.ids, one.labels, one.top_words, strict=True)}
    sizes = model.sizes[~model.fit.parameters.is_long].sum(axis=0)
    n_short = {cluster.id: round(size) for cluster, size in zip(model.clusters, sizes, strict=True)}
    rows = [
        (cluster, marks[cluster][0], relevance, n_short[cluster], marks[cluster][1], topic, marks[topic][0])
        for cluster, topic, relevance in best
    ]
    return pa.Table.from_pylist([dict(zip(_FOUND.names, row, strict=True)) for row in rows], _FOUND)


def _by_words(model: TopicModel, query: str) -> np.ndarray:
    """(T,) the mean, over the query's words, of the cosine between a topic's documents and the word's.

    It is 0 for a topic that has none of the words more than by chance.
    """
    words = model.vocabulary.find(_terms(model, query))
    counts, documents = model.word_counts[words[words >= 0]], model.fit.counts.documents.sum(axis=0)
    of_word, of_topic = np.asarray(counts.sum(axis=1)), model.members @ documents
    shared = (counts @ model.members.T).toarray()
    rest = np.maximum(of_word - shared, 0)
    chance = betainc(shared + 1e-9, rest + 1, np.minimum(of_topic / documents.sum(), 1))
    has_word = (shared > 0) & ((chance < _BY_CHANCE) | (rest < 1e-6))
    overlaps = np.minimum(shared / np.sqrt(np.maximum(of_word * of_topic, 1e-9)), 1)
    return has_word.any(axis=0) * overlaps.sum(axis=0) / max(len(words), 1)


def _by_meaning(model: TopicModel, query: str) -> np.ndarray:
    """(T,) the cosine of the query's vector and each topic's centre, or 0 where such a text would be a weak fit."""
    source, nothing = model.sources[0], np.zeros(model.members.shape[0])
    least = model.thresholds.get(source.name)
    if not (model.space and model.space.encoder and least and least.vector is not None):
        return nothing
    labeller = Labeller.of(model, [source]).with_encoder()
    vector = labeller.vectors(labeller.tokenised(input_table(source.name, [_valid(query)])))[0]
    found = cosines(vector, model.members @ labeller.vector_sums)
    return np.where(found > max(least.vector, 0), found, nothing)


def _best_of_clusters(model: TopicModel, relevance: np.ndarray) -> list[tuple[int, int, float]]:
    """Cluster, topic and relevance for each cluster that fits and is not muted. Of equal topics, the broadest wins."""
    topics = model.topics
    depths, finest = np.nonzero((np.arange(len(topics.paths))[:, None] >= topics.cluster_depths) & ~topics.is_muted)
    ids = topics.paths[depths, finest]
    merit, best = relevance[positions(ids, np.array(list(topics.by_id)))], dict[int, tuple[int, int, float]]()
    for at in np.argsort(-merit, kind="stable")[: np.count_nonzero(merit > 0)]:
        cluster = int(topics.cluster_ids[finest[at]])
        best.setdefault(cluster, (cluster, int(ids[at]), float(merit[at])))
    return list(best.values())


def _terms(model: TopicModel, text: str) -> pa.Array:
    return model.tokeniser.tokenise(pa.array([_valid(text)], pa.string())).terms.flatten().unique()


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
