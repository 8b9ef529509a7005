"""Update: from a model and a batch of texts to the next model."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.config.source import remembered
from ddmafs_spark.config.update import UpdateSettings
from ddmafs_spark.corpus.blocks import Encoder
from ddmafs_spark.corpus.corpus_stats import survey
from ddmafs_spark.corpus.near_copies import distinct_packs
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.categories_file import with_categories_read
from ddmafs_spark.kernels import draws
from ddmafs_spark.model.batches import Repeats, unlearned
from ddmafs_spark.model.growth import grow
from ddmafs_spark.model.prevalence import leeways
from ddmafs_spark.model.succession import earlier_of, succeed
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.model.weak_fits import calibrated
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.categories import after_update
from ddmafs_spark.pipeline.counting import entered, recognised
from ddmafs_spark.pipeline.describe import Learned, describe_model
from ddmafs_spark.pipeline.fit import in_order
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.runtime import Runtime
from ddmafs_spark.pipeline.vectors import for_update, tokeniser_for
from ddmafs_spark.search.update import Folded, fold
from ddmafs_spark.summary.lasting import unit_of

# The most distinct terms of a batch that come to the driver, unless the vocabulary's cap asks for more.
BATCH_TERMS = 1_000_000


def update(batch: Batch, earlier: Result, settings: FitSettings, own: UpdateSettings) -> Result:
    """Fold a batch into a model, and label it with the next one. `settings` come from `settings_after`."""
    # A --period that cannot be had is refused before any long work.
    unit_of(settings.summary, earlier.model.history)
    settings, batch = with_categories_read(settings), recognised(batch, earlier.ledger)
    learned, rows = update_model(batch, earlier.model, settings, own)
    result = describe_model("update", batch, rows, learned, earlier)
    record = {**result.record, "settings": {**result.record["settings"], **asdict(own)}}
    record["earlier_inputs"] = remembered(earlier.record)
    return replace(result, record=record, ledger=entered(earlier.ledger, batch, rows))


def update_model(batch: Batch, model: TopicModel, settings: FitSettings, own: UpdateSettings) -> tuple[Learned, Rows]:
    """The next model, and the tokenised rows."""
    model = replace(model, boilerplate=tokeniser_for(batch, model.settings, model.boilerplate).boilerplate)
    rows, space = for_update(batch, model, _sources_after(model, batch.kinds))
    model = replace(model, space=space)
    learned = fold_in(model, rows, batch.kinds, settings, own.fading, batch.runtime)
    learned = after_update(learned, batch, rows, model, settings)
    return replace(learned, model=calibrated(learned.model, rows)), rows


def _sources_after(model: TopicModel, kinds: Sequence[SourceKind]) -> tuple[SourceKind, ...]:
    return (*model.sources, *in_order(set(kinds) - set(model.sources)))


def fold_in(
    model: TopicModel,
    rows: Rows,
    kinds: Sequence[SourceKind],
    settings: FitSettings,
    fading: float,
    runtime: Runtime,
) -> Learned:
    """Update a model with the rows that it has not counted yet. `kinds` bear the names that the model knows."""
    repeats = Repeats.of(rows, model)
    marks, repeated = repeats.fingerprints, repeats.sources
    warnings = [f"The model has counted these {name} texts before, and did not count them again." for name in repeated]
    if len(repeated) == len(marks):
        return Learned(_as_it_was(model, settings, warnings))

    sources = _sources_after(model, kinds)
    is_long = [source.is_long for source in sources]
    with runtime.progress.step("vocabulary"):
        # No row has an empty source, so a repeated one gets no documents.
        wanted = ["" if one.name in repeated else one.name for one in sources]
        packs = distinct_packs(unlearned(rows), wanted, False, model.space)
        terms = count_vocabulary(packs, 1, max(BATCH_TERMS, 2 * settings.corpus.max_vocabulary))
        grown = grow(model.vocabulary, model.memory, terms, settings.corpus)
    memory = replace(model.memory, batches=model.memory.batches_after(list(marks.values())), waiting=grown.waiting)
    model = replace(model, saved_memory=memory)
    earlier = earlier_of(model, grown, np.array(is_long), fading)
    _check_held(int(earlier.is_held.sum()), settings)
    encoder = Encoder(grown.vocabulary, [], settings.raw_counts, count_copies=False, space=model.space)
    with runtime.progress.step("clusters"), runtime.open_engine(encoder.encode(packs)) as engine:
        corpus, _ = survey(engine, is_long, encoder)
        if not corpus.n_documents.any():
            return Learned(_as_it_was(model, settings, [*warnings, _nothing_known(model, sources)]))
        runtime.check_room(settings, corpus)
        folded = fold(earlier, corpus, settings.model, draws.generator(settings.model.seed, memory.updates))
    after, changes = succeed(model, earlier, folded, grown)
    by_words = leeways(model, earlier.counts, after, folded.batch)
    after = replace(after, settings=settings, sources=sources).with_warnings(*warnings, *_crowding(folded, settings))
    return Learned(after, folded.trace, sorted(marks.keys() - repeated), changes, by_words)


def _nothing_known(model: TopicModel, sources: Sequence[SourceKind]) -> str:
    """The warning about a batch that teaches nothing. A new source could not even be labelled."""
    problem = "No new text has a word that the model knows, or that enough texts share."
    if len(sources) > len(model.sources):
        raise UserError(f"{problem} So the source {sources[-1].name!r} cannot be added. Check its --text-col.")
    return f"{problem} The clusters are as they were."


def _as_it_was(model: TopicModel, settings: FitSettings, warnings: list[str]) -> TopicModel:
    settings = replace(model.settings, labels=settings.labels, summary=settings.summary)
    return replace(model, settings=settings).with_warnings(*warnings)


def _check_held(n_held: int, settings: FitSettings) -> None:
    if n_held > settings.model.cluster_limit:
        raise UserError(
            f"Names, pins, mutes and merges hold {n_held:,} clusters, but at most {settings.model.cluster_limit:,} are "
            "allowed. Check --pin-col, or raise --max-clusters."
        )


def _crowding(folded: Folded, settings: FitSettings) -> list[str]:
    if not folded.n_refused:
        return []
    return [
        f"{folded.n_refused:,} new topic(s) found no room: the model is at its upper bound of "
        f"{settings.model.cluster_limit:,} clusters, and none was stale enough to give way. Raise --max-clusters."
    ]
