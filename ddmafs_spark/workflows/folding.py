"""From a model and a batch of tokenised rows to the next model. Nothing here knows where the rows live."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core import draws
from ddmafs_spark.core.data import Corpus, Engine
from ddmafs_spark.core.results import TraceRow
from ddmafs_spark.core.update.fold import Folded, fold
from ddmafs_spark.corpus.blocks import Encoder
from ddmafs_spark.corpus.corpus_stats import corpus_stats
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.token_packs import pack_tokens
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary, pinned_names
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.batches import fingerprints
from ddmafs_spark.model.changes import Change
from ddmafs_spark.model.growth import grow
from ddmafs_spark.model.succession import component_names, earlier_of, succeed
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.workflows.training import Means, seed_indices

# The most distinct terms of a batch that come to the driver, unless the vocabulary's cap asks for more.
BATCH_TERMS = 1_000_000


@dataclass(frozen=True)
class Updated:
    """The next model, what became of its clusters, and the search's sweeps."""

    model: TopicModel
    changes: list[Change]
    trace: list[TraceRow]


def fold_in(
    model: TopicModel,
    tokenised: Rows,
    kinds: Sequence[SourceKind],
    settings: FitSettings,
    fading: float,
    means: Means,
    has_pins: bool = False,
) -> Updated:
    """Update a model with the sources that it has not counted yet. `kinds` bear the names that the model knows."""
    marks = fingerprints(tokenised)
    repeated = sorted(name for name, mark in marks.items() if mark in model.memory.batches)
    warnings = [f"The model has counted these {name} texts before, and did not count them again." for name in repeated]
    if len(repeated) == len(marks):
        return Updated(_as_it_was(model, settings, warnings), [], [])

    sources = (*model.sources, *sorted(set(kinds) - set(model.sources), key=lambda one: (one.is_long, one.name)))
    is_long = np.array([source.is_long for source in sources])
    # A file that `fit` shares repeats the seed words, which must not bring back a name that has been changed since.
    seeds = dict(settings.corpus.seeds().items() - model.settings.corpus.seeds().items())
    with means.progress.step("vocabulary"):
        packs = pack_tokens(tokenised, ["" if one.name in repeated else one.name for one in sources], False).persist(
            "packs"
        )
        terms = count_vocabulary(packs, 1, max(BATCH_TERMS, 2 * settings.corpus.max_vocabulary))
        grown = grow(model.vocabulary, model.memory, terms, settings.corpus)
        names = component_names(model, [*(pinned_names(packs) if has_pins else ()), *seeds])
    memory = replace(model.memory, batches=model.memory.batches_after(list(marks.values())), waiting=grown.waiting)
    model = replace(model, saved_memory=memory)
    earlier = earlier_of(model, grown, is_long, len(names), fading)
    _check_held(int(earlier.is_held.sum()), settings)
    encoder = Encoder(grown.vocabulary, names, settings.raw_counts, count_copies=False)
    with means.progress.step("clusters"), means.open_engine(encoder.encode(packs)) as engine:
        batch = _describe(engine, is_long, grown.vocabulary, names, seeds, settings)
        if not batch.n_documents.any():
            return Updated(_as_it_was(model, settings, [*warnings, _nothing_known(model, sources)]), [], [])
        means.check_room(settings, batch)
        folded = fold(earlier, batch, settings.model, draws.generator(settings.model.seed, memory.updates))
    model, changes = succeed(model, earlier, folded, grown, names)
    fit = replace(model.fit, warnings=(*warnings, *_crowding(folded, settings)))
    return Updated(replace(model, settings=settings, sources=sources, fit=fit), changes, folded.trace)


def _nothing_known(model: TopicModel, sources: Sequence[SourceKind]) -> str:
    """The warning about a batch that teaches nothing. A new source could not even be labelled."""
    problem = "No new text has a word that the model knows, or that enough texts share."
    if len(sources) > len(model.sources):
        raise UserError(f"{problem} So the source {sources[-1].name!r} cannot be added. Check its --text-col.")
    return f"{problem} The clusters are as they were."


def _as_it_was(model: TopicModel, settings: FitSettings, warnings: list[str]) -> TopicModel:
    fit = replace(model.fit, warnings=tuple(warnings))
    return replace(model, settings=replace(model.settings, labels=settings.labels), fit=fit)


def _check_held(n_held: int, settings: FitSettings) -> None:
    if n_held > settings.model.cluster_limit:
        raise UserError(
            f"Names, pins, mutes and merges hold {n_held:,} clusters, but at most {settings.model.cluster_limit:,} are "
            "allowed. Check --pin-col, or raise --max-clusters."
        )


def _describe(
    engine: Engine,
    is_long: np.ndarray,
    vocabulary: Vocabulary,
    names: list[str | None],
    seeds: dict[str, str],
    settings: FitSettings,
) -> Corpus:
    totals = engine.run(corpus_stats, (len(is_long), len(vocabulary)))
    seed_words = {names.index(name): seed_indices(name, seeds[name], vocabulary, settings) for name in sorted(seeds)}
    return Corpus(engine, is_long, totals.documents, totals.word_counts, n_pinned=totals.pinned, seed_words=seed_words)


def _crowding(folded: Folded, settings: FitSettings) -> list[str]:
    if not folded.n_refused:
        return []
    return [
        f"{folded.n_refused:,} new topic(s) found no room: the model is at its upper bound of "
        f"{settings.model.cluster_limit:,} clusters, and none was stale enough to give way. Raise --max-clusters."
    ]
