"""Fit: from texts to a model, its labels and its tables."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.blocks import Encoder
from ddmafs_spark.corpus.corpus_stats import survey
from ddmafs_spark.corpus.near_copies import distinct_packs
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.vector_space import VectorSpace
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.categories_file import with_categories_read
from ddmafs_spark.io.output.ledger import Ledger
from ddmafs_spark.model.batches import record_batch
from ddmafs_spark.model.matching import inherit
from ddmafs_spark.model.topics import SourceKind, TopicModel, number_clusters
from ddmafs_spark.model.weak_fits import calibrated
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.categories import after_fit
from ddmafs_spark.pipeline.counting import entered, recognised
from ddmafs_spark.pipeline.describe import Learned, describe_model
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.runtime import Runtime
from ddmafs_spark.pipeline.sampling import sample
from ddmafs_spark.pipeline.vectors import for_fit, tokeniser_for
from ddmafs_spark.text.boilerplate import Boilerplate

log = logging.getLogger(__name__)


def fit(batch: Batch, settings: FitSettings, earlier: Result | None = None) -> Result:
    """Fit a model to a batch, and label it. Topics that match those of an earlier model keep their ids and names."""
    settings, batch = with_categories_read(settings), recognised(batch, Ledger())
    learned, rows = fit_model(batch, settings, earlier.model if earlier else None)
    return replace(describe_model("fit", batch, rows, learned, earlier), ledger=entered(Ledger(), batch, rows))


def fit_model(batch: Batch, settings: FitSettings, earlier: TopicModel | None = None) -> tuple[Learned, Rows]:
    """The model, which knows that it has counted this batch, and the tokenised rows."""
    tokeniser = tokeniser_for(batch, settings, Boilerplate())
    rows, space, warnings = for_fit(batch, tokeniser, in_order(batch.kinds))
    learned = train(rows, batch.kinds, settings, batch.runtime, space)
    model = replace(learned.model, boilerplate=tokeniser.boilerplate)
    model = after_fit(record_batch(model.with_warnings(*warnings, *model.fit.warnings), rows), batch, rows, earlier)
    model, changes = inherit(model, earlier) if earlier else (model, [])
    return replace(learned, model=calibrated(model, rows), changes=changes), rows


def in_order(sources: Iterable[SourceKind]) -> tuple[SourceKind, ...]:
    """New sources, in the order that a model gives them."""
    return tuple(sorted(sources, key=lambda source: (source.is_long, source.name)))


def train(
    rows: Rows,
    sources: Sequence[SourceKind],
    settings: FitSettings,
    runtime: Runtime,
    space: VectorSpace | None = None,
) -> Learned:
    """Fit a model to tokenised rows. The sources' order does not matter."""
    sources = in_order(sources)
    names = [source.name for source in sources]
    with runtime.progress.step("vocabulary"):
        packs = distinct_packs(rows, names, settings.counts_everything, space)
        vocabulary = _vocabulary(packs, settings)
    encoder = Encoder(vocabulary, [], settings.raw_counts, settings.counts_everything, space)
    with runtime.progress.step("clusters"), runtime.open_engine(encoder.encode(packs)) as engine:
        corpus, fingerprint = survey(engine, [source.is_long for source in sources], encoder)
        if not corpus.n_short:
            raise UserError(
                f"No short text has a word that {settings.corpus.min_documents} different texts share. "
                "Check --text-col and --language, or lower --min-documents."
            )
        log.info("%s documents over %s words", f"{corpus.n_documents.sum():,}", f"{len(vocabulary):,}")
        runtime.check_room(settings, corpus)
        found, trace = sample(corpus, fingerprint, settings, runtime)
    model = TopicModel(settings, vocabulary, sources, number_clusters(found), found, space=space)
    return Learned(model, trace, names)


def _vocabulary(packs: Rows, settings: FitSettings) -> Vocabulary:
    least = settings.corpus.min_documents
    vocabulary = count_vocabulary(packs, least, settings.corpus.max_vocabulary)
    if not len(vocabulary):
        raise UserError(
            f"No word is in {least} or more different texts, once links and stop words are left out. "
            "Give more texts, check --text-col and --language, or lower --min-documents."
        )
    return vocabulary
