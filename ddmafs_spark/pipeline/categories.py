"""The step after a fit's or an update's search that gives the model the user's categories and pins."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.blocks import Encoder
from ddmafs_spark.corpus.embeddings import chunks, to_cells, to_matrix
from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.near_copies import distinct_packs
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import one_for_each, summed
from ddmafs_spark.corpus.terms import has_text
from ddmafs_spark.corpus.vector_space import VectorSpace
from ddmafs_spark.errors import UserError
from ddmafs_spark.model import grafting
from ddmafs_spark.model.categories import FOLLOWED_PINS, MOST_PINS, PINS, Categories, Definition
from ddmafs_spark.model.changes import Change, edited
from ddmafs_spark.model.labelling import Labeller, pin_names
from ddmafs_spark.model.points import Points
from ddmafs_spark.model.sorting import NO_CATEGORY, Sorter, learn_sorter, meanings, prototype_sums
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.describe import Learned
from ddmafs_spark.text.tokeniser import SEPARATOR

log = logging.getLogger(__name__)

# The texts of each source that categories are learned from, beside pinned ones, and the most texts times categories.
SHORT_SAMPLE, LONG_SAMPLE, MOST_CELLS = 25_000, 2_000, 20_000_000
# In a refit, a topic is of a new subject if this share of its texts are weak fits in the earlier model.
NOVEL_SHARE = 1 / 3

_SAMPLE = PINS.append(pa.field("rank", pa.int64()))
_SORTED = pa.schema({"pin": pa.string(), "category": pa.int32(), "component": pa.int32()})
_SIZES = pa.schema({"category": pa.int32(), "component": pa.int32(), "rows": pa.int64()})
_UNKNOWN = -2


def after_fit(model: TopicModel, batch: Batch, rows: Rows, earlier: TopicModel | None) -> TopicModel:
    """A new fit with its categories as branches. Those of an earlier model keep the texts that it gives them."""
    given = _given(model.settings, earlier)
    if not (given or batch.has_pins or (earlier and earlier.categories.definitions)):
        return model
    with batch.runtime.progress.step("categories"):
        if earlier and len(earlier.categories.pins):
            rows = rows.extend(partial(_pinned_again, earlier.categories.pins), pa.schema([PINS.field("pin")]))
        sample = _sample(rows, model, with_free=True)
        pins = sample.filter(sample["pin"].is_valid())
        earlier = earlier and grafting.adopted(earlier, {*given, *pins["pin"].to_pylist()})
        before = earlier.categories.for_refit() if earlier else Categories()
        categories = before.added(given, pins)
        if not (names := _names(categories, model.settings, model.settings.model.n_clusters)):
            return model
        precedent = _Precedent.of(earlier, model, names, given)
        sorting = _Sorting.of(model, precedent, _described(model, categories, batch), sample)
        model = replace(_grafted(model, batch, rows, sorting), categories=categories)
    return _with_warnings(model, names, batch)


def after_update(learned: Learned, batch: Batch, rows: Rows, earlier: TopicModel, settings: FitSettings) -> Learned:
    """An update with the batch's pins remembered, and with a topic for each new category."""
    model, given = learned.model, _given(settings, earlier)
    if not (given or batch.has_pins or model.categories.definitions):
        return learned
    # Taken now, another description would not look new to the refit that could learn it.
    if changed := [name for name in given if model.categories.definitions.get(name, Definition()) != Definition()]:
        log.warning(
            "The category %r is described anew. That takes effect in a refit with the earlier model.", changed[0]
        )
        given = {name: one for name, one in given.items() if name not in changed}
    pins = _sample(rows, model, with_free=False) if batch.has_pins else PINS.empty_table()
    model = grafting.adopted(model, {*given, *pins["pin"].to_pylist()})
    model = replace(model, settings=replace(model.settings, corpus=settings.corpus))
    model = replace(model, categories=model.categories.added(given, pins))
    if not (names := _names(model.categories, settings, None)):
        return learned
    labeller, remembered = Labeller.of(model, model.sources), model.categories.pins[-FOLLOWED_PINS:]
    texts, examples = labeller.encoded(remembered), _indices(remembered["pin"], names)
    prototypes = prototype_sums(texts.points(texts.smoothed), _described(model, model.categories, batch), examples)
    claimed = grafting.with_claims(model, prototypes.unit(), texts.weights, earlier.memory.next_id)
    changes = [one for one in edited(model, claimed) if one.cluster in earlier.topics.by_id]
    changes += [
        one for one in learned.changes if one.cluster in earlier.topics.by_id or one.cluster in claimed.topics.by_id
    ]
    if new := [name for name in names if name not in claimed.topics.names.values()]:
        changes += [Change("birth", claimed.memory.next_id + at) for at in range(len(new))]
        claimed = grafting.with_branches(claimed, new)
    # A file of corrections may grow, and be given every day.
    known = earlier.categories.pins
    were = known["pin"].take(pc.index_in(pins["text_hash"], known["text_hash"].combine_chunks()))
    if len(unseen := pins.filter(pc.not_equal(pins["pin"], were).fill_null(True))):
        claimed = grafting.corrected(claimed, unseen)
    return replace(learned, model=_with_warnings(claimed, new, batch), changes=changes)


@dataclass(frozen=True)
class _Precedent:
    """Where the earlier model of a refit, if there is one with categories, puts the rows.

    Attributes:
        space: that of the rows' vectors.
        is_fresh: (C + 1,) the categories that are new or described anew, and last False for having none.
    """

    labeller: Labeller | None
    space: VectorSpace | None
    names: Sequence[str]
    is_fresh: np.ndarray

    @classmethod
    def of(
        cls, earlier: TopicModel | None, model: TopicModel, names: Sequence[str], given: Collection[str]
    ) -> "_Precedent":
        """A source that the earlier model lacks is read as one of its kind."""
        known = earlier.categories.definitions if earlier else {}
        is_fresh = np.array([*(name in given or name not in known for name in names), False])
        if not (earlier and known):
            return cls(None, model.space, names, is_fresh)
        likeness = ([(one == new) + (one.is_long == new.is_long) for one in earlier.sources] for new in model.sources)
        sources = {new.name: int(np.argmax(row)) for new, row in zip(model.sources, likeness, strict=True)}
        return cls(replace(Labeller.of(earlier, ()), sources=sources), model.space, names, is_fresh)

    def categories(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Each row's category, which is `_UNKNOWN` if it does not bind, and whether the row is a weak fit."""
        if not self.labeller:
            return np.full(len(rows), _UNKNOWN), np.zeros(len(rows), bool)
        columns = {"source": rows["source"], "terms": rows["terms"]}
        space, into = self.space, self.labeller.space
        if space and into and (space.encoder, space.length) == (into.encoder, into.length):
            vectors = to_matrix(rows["direction"], np.int8, space.n_dimensions)
            columns["direction"] = to_cells(space.translated(vectors, into))
        found = self.labeller.place(pa.table(columns))
        kept = _indices(self.labeller.categories.take(self.labeller.finest_of[found.component]), self.names)
        is_weak = self.labeller.weak_fits(found, found.is_known).fill_null(False).to_numpy(zero_copy_only=False)
        return np.where(found.is_known & ~self.is_fresh[kept], kept, _UNKNOWN), is_weak


@dataclass(frozen=True)
class _Sorting:
    """What an executor needs to put a fit's rows into categories.

    Attributes:
        is_novel: (K,) the components of a subject that the earlier model did not know.
    """

    labeller: Labeller
    precedent: _Precedent
    is_novel: np.ndarray
    sorter: Sorter

    @classmethod
    def of(cls, model: TopicModel, precedent: _Precedent, described: Points, sample: pa.Table) -> "_Sorting":
        """The texts that the earlier model puts into a category are examples of it."""
        labeller, step = Labeller.of(model, model.sources), math.ceil(len(sample) * len(precedent.names) / MOST_CELLS)
        sample = sample[::step]
        texts, pins = labeller.encoded(sample), _indices(sample["pin"], precedent.names)
        components, (kept, is_weak) = labeller.components(texts), precedent.categories(sample)
        n_weak, n_texts = (np.bincount(components, one, len(model.fit.leaf_of)) for one in (is_weak, None))
        is_novel = n_weak > NOVEL_SHARE * n_texts
        examples = np.where(pins >= 0, pins, np.where((kept < 0) | is_novel[components], NO_CATEGORY, kept))
        return cls(
            labeller, precedent, is_novel, learn_sorter(model, texts, components, described, examples, pins >= 0)
        )

    def __call__(self, piece: pa.Table) -> pa.Table:
        return pa.concat_tables(self._sorted(piece[part]) for part in chunks(len(piece), len(self.precedent.names)))

    def _sorted(self, rows: pa.Table) -> pa.Table:
        """The columns of `_SORTED`. The rows with no category are pinned to one more, whose name is empty."""
        texts, names = self.labeller.encoded(rows), [*self.precedent.names, ""]
        components, kept = self.labeller.components(texts), self.precedent.categories(rows)[0]
        found, pins = self.sorter.sorted(texts, components), _indices(rows["pin"], self.precedent.names)
        is_open = (kept == _UNKNOWN) | self.is_novel[components] | self.precedent.is_fresh[found]
        categories = np.where(pins >= 0, pins, np.where(is_open, found, kept)) % len(names)
        columns = pa.array(names).take(categories), categories, pa.array(components, mask=~texts.is_known)
        return pa.table(list(columns), names=_SORTED.names).cast(_SORTED)


def _grafted(model: TopicModel, batch: Batch, rows: Rows, sorting: _Sorting) -> TopicModel:
    """Sort all rows, and count them afresh in their categories."""
    names, settings = sorting.precedent.names, model.settings
    read = {"source", "key", "pin", "terms", "forms", "direction"} & {*rows.columns}
    rows = rows.select(*sorted(read)).extend(sorting, _SORTED).persist("sorted")
    sizes = rows.select("category", "component").aggregate(_ones, _summed, _SIZES, by=["component"]).to_pydict()
    shape = len(names) + 1, len(model.fit.leaf_of)
    parts = grafting.Parts.of(model, sp.csr_matrix((sizes["rows"], (sizes["category"], sizes["component"])), shape))
    sources = [one.name for one in model.sources]
    packs = distinct_packs(rows, sources, settings.counts_everything, model.space, "sorted-packs")
    encoder = Encoder(model.vocabulary, [*names, ""], settings.raw_counts, settings.counts_everything, model.space)
    with batch.runtime.open_engine(encoder.encode(packs)) as engine:
        return grafting.grafted(model, parts, engine.run(grafting.count_parts, parts), names)


def _ones(piece: pa.Table) -> pa.Table:
    return piece.append_column("rows", pa.array(np.ones(len(piece), np.int64))).drop_null()


def _summed(sizes: pa.Table) -> pa.Table:
    return summed(sizes, "category", "component")


def _given(settings: FitSettings, earlier: TopicModel | None) -> dict[str, Definition]:
    """The categories that the settings define anew. A file that is given again must not undo a later rename."""
    before, known = (_definitions(earlier.settings), earlier.categories.definitions) if earlier else ({}, {})
    given = {}
    for name, one in _definitions(settings).items():
        had = known.get(name, Definition())
        whole = Definition(*(old if new is None else new for old, new in zip(had, one, strict=True)))
        if whole != had and (name in known or one != before.get(name)):
            given[name] = whole
    return given


def _definitions(settings: FitSettings) -> dict[str, Definition]:
    described, seeds = settings.corpus.categories or {}, settings.corpus.seeds()
    assert isinstance(described, Mapping), "The file is read before the run starts."
    return {name: Definition(described.get(name), seeds.get(name)) for name in (*described, *seeds)}


def _names(categories: Categories, settings: FitSettings, n_clusters: int | None) -> list[str]:
    n_names, limit = len(categories.definitions), n_clusters or settings.model.cluster_limit
    if n_names > limit:
        raise UserError(
            f"Categories, seed words and pins name {n_names:,} clusters, but at most {limit:,} are allowed. "
            f"Check --pin-col, or raise {'--n-clusters' if n_clusters else '--max-clusters'}."
        )
    return list(categories.definitions)


def _indices(values: pa.Array | pa.ChunkedArray, names: Sequence[str]) -> np.ndarray:
    return pc.index_in(values, pa.array(names, pa.string())).fill_null(NO_CATEGORY).to_numpy()


def _described(model: TopicModel, categories: Categories, batch: Batch) -> Points:
    """Each category's name with its description and seed words. The name of one that has only pins says nothing."""
    texts = [
        ". ".join(filter(None, (name.replace("_", " "), *one))) if one != Definition() else ""
        for name, one in categories.definitions.items()
    ]
    terms = model.tokeniser.tokenise(pa.array(texts, pa.string())).terms
    columns = {"source": pa.nulls(len(texts), pa.string()), "terms": pc.binary_join(terms, SEPARATOR)}
    words = Labeller.of(model, ()).encoded(pa.table(columns))
    vectors, rows = words.vectors.astype(float), np.flatnonzero(texts)
    if model.space and batch.encoder and len(rows):
        vectors[rows] = meanings(model, batch.encoder.encode([texts[row] for row in rows]))
    return Points.of(words.counts, words.weights, vectors)


def _sample(rows: Rows, model: TopicModel, with_free: bool) -> pa.Table:
    """A bounded number of each source's distinct texts, and apart from those, of its pinned ones."""
    quota = {}
    for one in model.sources:
        quota[one.name, True] = LONG_SAMPLE if one.is_long else MOST_PINS
        quota[one.name, False] = with_free * (LONG_SAMPLE if one.is_long else SHORT_SAMPLE)
    read = {"source", "pin", "text_hash", "terms", "status", "direction"} & {*rows.columns}
    lowest = partial(_lowest, quota)
    return lowest(rows.select(*sorted(read)).aggregate(_ranked, lowest, _SAMPLE, by=["source"]))


def _ranked(piece: pa.Table) -> pa.Table:
    piece = piece.filter(has_text(piece))
    hashes = piece["text_hash"].to_numpy()
    ranks = combine(hashes.view(np.uint64).copy(), hash_strings(piece["pin"])).view(np.int64)
    directions = piece["direction"] if "direction" in piece.column_names else pa.nulls(len(piece), pa.binary())
    return pa.table([piece["pin"], hashes, piece["source"], piece["terms"], directions, ranks], schema=_SAMPLE)


def _lowest(quota: Mapping[tuple[str, bool], int], table: pa.Table) -> pa.Table:
    parts = []
    for (source, is_pinned), most in quota.items():
        own = table.filter(pc.and_(pc.equal(table["source"], source), pc.equal(table["pin"].is_valid(), is_pinned)))
        own = one_for_each(own, "rank")
        # Every name has a text in the sample, however rare it is.
        firsts = pc.index_in(own["pin"].unique().drop_null(), own["pin"].combine_chunks()).to_numpy()
        parts.append(own.take(np.union1d(np.arange(min(most, len(own))), firsts[:MOST_PINS])))
    return pa.concat_tables(parts)


def _pinned_again(remembered: pa.Table, piece: pa.Table) -> pa.Table:
    return pa.table({"pin": pin_names(remembered, piece)})


def _with_warnings(model: TopicModel, names: Sequence[str], batch: Batch) -> TopicModel:
    sizes = np.bincount(model.fit.leaf_of, model.fit.counts.documents.sum(axis=0))
    filled = {
        *model.category_of_finest.filter(pa.array(sizes > 0)).to_pylist(),
        *model.categories.pins["pin"].to_pylist(),
    }
    warnings = []
    if empty := [repr(name) for name in names if name not in filled]:
        listed = ", ".join(empty[:10]) + f" and {len(empty) - 10:,} more" * (len(empty) > 10)
        warnings.append(
            f"No text of this batch is in the category {listed}. If some should be, describe it in their words, "
            "or pin a few of them."
        )
    if batch.has_pins and len(model.categories.pins) == MOST_PINS:
        warnings.append(f"The model remembers only the latest {MOST_PINS:,} pinned texts. Give older pins again.")
    return model.with_warnings(*model.fit.warnings, *warnings)
