"""Judging a model without labels: by its coherence, and by whether fits from different seeds agree."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.embeddings import EMBEDDING, given_embeddings
from ddmafs_spark.corpus.encoding import Encoding
from ddmafs_spark.corpus.rows import LocalRows, Rows
from ddmafs_spark.corpus.tables import is_among, with_columns
from ddmafs_spark.corpus.terms import TERMS, sample_texts, tokenise
from ddmafs_spark.corpus.vector_space import DIRECTION, VectorSpace
from ddmafs_spark.corpus.vocabulary import once_each
from ddmafs_spark.encoder.sentences import SentenceEncoder
from ddmafs_spark.errors import UserError
from ddmafs_spark.mixture.agreement import contingency, information
from ddmafs_spark.model.assignments import NO_TOPIC
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.pipeline.fit import train
from ddmafs_spark.pipeline.progress import Progress
from ddmafs_spark.pipeline.runtime import Runtime
from ddmafs_spark.summary.coherence import coherence
from ddmafs_spark.summary.words import top_words, word_scores

log = logging.getLogger(__name__)

# Distinct texts that are fitted again, of each length. More is truer to a large corpus, and slower by as much.
MOST_SHORT, MOST_LONG = 30_000, 5_000
# A fit with more than this share of the texts in one cluster found nothing, however surely it finds it again.
_COLLAPSED = 0.95
# The change in agreement that counts as help or harm. Lower gives more verdicts, and more that a new seed reverses.
CLEAR_CHANGE = 0.05


@dataclass(frozen=True)
class Stability:
    """The mean AMI between fits from different seeds, and how many clusters of short texts each found."""

    agreement: float
    clusters: list[int]


def judge(
    rows: Rows, sources: Sequence[SourceKind], model: TopicModel, n_seeds: int, encoder: SentenceEncoder | None = None
) -> dict[str, Any]:
    """Coherence, agreement between seeds and, if some of the input rows are long documents, whether they helped."""
    sample = _sample_with_vectors(tokenise(rows, model.tokeniser), sources, model, encoder)
    short = [source for source in sources if not source.is_long]
    texts = _rows_of(sample, short)
    found: dict[str, Any] = {"texts": len(texts), "coherence": _mean_coherence(texts, short, model)}
    together = stability(refit(sample, sources, model.settings, n_seeds, model.space))
    found["seeds"] = asdict(together)
    if len(short) < len(sources):
        alone = stability(refit(sample, short, model.settings, n_seeds, model.space))
        found |= {"seeds_without_long": asdict(alone), "effect_of_long": effect_of_long(together, alone)}
    return found


def _sample_with_vectors(
    tokenised: Rows, sources: Sequence[SourceKind], model: TopicModel, encoder: SentenceEncoder | None
) -> pa.Table:
    """Only the sample is encoded."""
    if model.space and encoder:
        sample = LocalRows(draw_sample(tokenised, sources, pa.field("text", pa.string())))
        with Progress().texts("Encoding") as show:
            embedded = Encoding(encoder, None, lambda name: None, show).add_embeddings(sample)
    elif model.space and "vector" in tokenised.columns:
        given = tokenised.extend(partial(given_embeddings, model.space.length), EMBEDDING, drop=["vector"])
        embedded = LocalRows(draw_sample(given, sources, *EMBEDDING))
    else:
        return draw_sample(tokenised, sources)
    return embedded.extend(partial(model.space.directions_of, Labeller.of(model, sources).sources), DIRECTION).collect()


def draw_sample(tokenised: Rows, sources: Sequence[SourceKind], *more: pa.Field) -> pa.Table:
    """The distinct texts with the lowest keys, which is a uniform sample, as tokenised rows with no pins."""
    lengths = [source.is_long for source in sources]
    quota = {one.name: (MOST_LONG if one.is_long else MOST_SHORT) // lengths.count(one.is_long) for one in sources}
    sample = sample_texts(tokenised, quota, *more, TERMS.field("forms"), TERMS.field("text_hash"))
    return with_columns(sample, status=pa.repeat("ok", len(sample)), pin=pa.nulls(len(sample), pa.string()))


def refit(
    sample: pa.Table,
    sources: Sequence[SourceKind],
    settings: FitSettings,
    n_seeds: int,
    space: VectorSpace | None = None,
) -> list[np.ndarray]:
    """For each seed, fit the sample's rows of these sources, and give its short texts' clusters."""
    short = [source for source in sources if not source.is_long]
    labellings = []
    for seed in range(n_seeds):
        log.info("Fitting %s with seed %d", " and ".join(source.name for source in sources), seed)
        seeded = replace(settings, model=replace(settings.model, seed=seed))
        model = train(LocalRows(_rows_of(sample, sources)), sources, seeded, Runtime(), space=space).model
        labels = Labeller.of(model, short).labels_of(_rows_of(sample, short))
        labellings.append(labels["cluster"].fill_null(NO_TOPIC).to_numpy())
    return labellings


def stability(labellings: Sequence[np.ndarray]) -> Stability:
    """Compare each pair of labellings, on the texts that both gave a cluster."""
    scores = [_pair_agreement(*pair) for pair in itertools.combinations(labellings, 2)]
    return Stability(float(np.mean(scores)), [len(np.setdiff1d(labels, NO_TOPIC)) for labels in labellings])


def effect_of_long(with_long: Stability, without: Stability) -> str:
    """Whether the long documents helped or hurt, or that it is unclear."""
    change = with_long.agreement - without.agreement
    return "helped" if change >= CLEAR_CHANGE else "hurt" if change <= -CLEAR_CHANGE else "unclear"


def _mean_coherence(texts: pa.Table, sources: Sequence[SourceKind], model: TopicModel) -> float:
    """The mean, over these texts, of their cluster's coherence among them."""
    labels = Labeller.of(model, sources).labels_of(texts)["cluster"].drop_null() if len(texts) else []
    if not len(labels):
        raise UserError("The model gives none of these short texts a cluster. Check --text-col and --model.")
    words = top_words(word_scores(model.fit, model.cluster_of)[0])
    scores = coherence(once_each(model.vocabulary.encode(texts["terms"])), np.ones(len(texts)), words)
    ids = pa.array([cluster.id for cluster in model.clusters], pa.int32())
    return float(scores[pc.index_in(labels, ids).to_numpy()].mean())


def _pair_agreement(first: np.ndarray, second: np.ndarray) -> float:
    in_both = (first != NO_TOPIC) & (second != NO_TOPIC)
    if not in_both.any():
        return 0.0
    table = contingency(first[in_both], second[in_both])
    largest = max(table.sum(axis=0).max(), table.sum(axis=1).max())
    return 0.0 if largest > _COLLAPSED * table.sum() else information(table)[1]


def _rows_of(sample: pa.Table, sources: Sequence[SourceKind]) -> pa.Table:
    return sample.filter(is_among(sample["source"], [source.name for source in sources]))
