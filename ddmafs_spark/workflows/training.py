"""From tokenised rows to a model. Nothing here knows where the rows live."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core import loop
from ddmafs_spark.core.adaptive import Adaptive
from ddmafs_spark.core.data import Corpus, Engine
from ddmafs_spark.core.paper import Paper
from ddmafs_spark.core.results import TraceRow
from ddmafs_spark.corpus.blocks import Encoder, driver_engine
from ddmafs_spark.corpus.corpus_stats import corpus_stats
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.token_packs import pack_tokens
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary, pinned_names
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import SourceKind, TopicModel, number_clusters
from ddmafs_spark.text.tokeniser import Tokeniser
from ddmafs_spark.workflows.checkpoints import Checkpoints
from ddmafs_spark.workflows.progress import Progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Means:
    """What a fit works with.

    Attributes:
        open_engine: makes the engine from rows of blocks.
        check_room: given the settings and the corpus, refuses a fit that memory cannot hold.
    """

    progress: Progress
    open_engine: Callable[[Rows], AbstractContextManager[Engine]] = driver_engine
    check_room: Callable[[FitSettings, Corpus], None] = lambda settings, corpus: None
    checkpoints: Checkpoints | None = None


@dataclass(frozen=True)
class Trained:
    """A model, how its sampler went, and the fingerprint of the corpus."""

    model: TopicModel
    trace: list[TraceRow]
    fingerprint: str


def train(
    tokenised: Rows, sources: Sequence[SourceKind], settings: FitSettings, means: Means, has_pins: bool = False
) -> Trained:
    """Fit a model. The sources' order does not matter."""
    sources = tuple(sorted(sources, key=lambda source: (source.is_long, source.name)))
    with means.progress.step("vocabulary"):
        packs = pack_tokens(tokenised, [source.name for source in sources], settings.counts_everything).persist("packs")
        vocabulary = _vocabulary(packs, settings)
        names = _names(pinned_names(packs) if has_pins else [], settings)
    encoder = Encoder(vocabulary, names, settings.raw_counts, settings.counts_everything)
    with means.progress.step("clusters"), means.open_engine(encoder.encode(packs)) as engine:
        corpus, fingerprint = describe(engine, sources, vocabulary, names, settings)
        means.check_room(settings, corpus)
        fit, trace = _sample(_method(corpus, settings), fingerprint, means)
    return Trained(TopicModel(settings, vocabulary, sources, number_clusters(fit, names), fit), trace, fingerprint)


def describe(
    engine: Engine, sources: Sequence[SourceKind], vocabulary: Vocabulary, names: list[str], settings: FitSettings
) -> tuple[Corpus, str]:
    """Survey the blocks, for the corpus that a method is given and its fingerprint."""
    totals = engine.run(corpus_stats, (len(sources), len(vocabulary)))
    is_long = np.array([source.is_long for source in sources])
    if not totals.documents[~is_long].any():
        raise UserError(
            f"No short text has a word that {settings.corpus.min_documents} different texts share. "
            "Check --text-col and --language, or lower --min-documents."
        )
    log.info("%s documents over %s words", f"{totals.documents.sum():,}", f"{len(vocabulary):,}")
    seeds = {
        names.index(name): seed_indices(name, words, vocabulary, settings)
        for name, words in settings.corpus.seeds().items()
    }
    known = totals.documents, totals.word_counts, totals.log_coefficient
    return Corpus(engine, is_long, *known, len(names), totals.pinned, seeds), totals.fingerprint


def _vocabulary(packs: Rows, settings: FitSettings) -> Vocabulary:
    least = settings.corpus.min_documents
    vocabulary = count_vocabulary(packs, least, settings.corpus.max_vocabulary)
    if not len(vocabulary):
        raise UserError(
            f"No word is in {least} or more different texts, once links and stop words are left out. "
            "Give more texts, check --text-col and --language, or lower --min-documents."
        )
    return vocabulary


def _names(pinned: list[str], settings: FitSettings) -> list[str]:
    names = sorted({*pinned, *settings.corpus.seeds()})
    if len(names) > settings.model.cluster_limit:
        raise UserError(
            f"Pins and seed words name {len(names):,} clusters, but at most {settings.model.cluster_limit:,} are "
            "allowed. Check --pin-col, or raise --max-clusters."
        )
    return names


def seed_indices(name: str, words: str, vocabulary: Vocabulary, settings: FitSettings) -> np.ndarray:
    """The vocabulary's indices of a named cluster's seed words."""
    found = vocabulary.find(Tokeniser(settings.text).tokenise(pa.array([words])).terms.flatten())
    if not (found >= 0).any():
        raise UserError(f"None of the seed words of {name!r} ({words}) is in the vocabulary. Use words of the texts.")
    return np.unique(found[found >= 0])


def _method(corpus: Corpus, settings: FitSettings) -> loop.Method[Any]:
    if settings.model.method == "paper":
        return Paper(corpus, settings.model)
    return Adaptive(corpus, settings.model)


def _sample(method: loop.Method[Any], fingerprint: str, means: Means) -> tuple[Any, list[TraceRow]]:
    checkpoints = means.checkpoints
    with means.progress.sweeps() as show:

        def watch(position: loop.Position[Any], steps_left: int) -> None:
            if checkpoints:
                checkpoints.offer(position, fingerprint)
            show(position.trace, steps_left)

        return loop.run(method, checkpoints.resume(method.state_type, fingerprint) if checkpoints else None, watch)
