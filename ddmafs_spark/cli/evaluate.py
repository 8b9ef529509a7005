"""Judging a saved model, and saying what was found."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ddmafs_spark.cli.backend import open_backend, to_open, to_read
from ddmafs_spark.config.evaluate import EvaluateSettings
from ddmafs_spark.config.job import Job
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.pipeline.batch import Part, open_batch
from ddmafs_spark.pipeline.encoders import as_fitted
from ddmafs_spark.pipeline.result import open_result
from ddmafs_spark.pipeline.stability import judge
from ddmafs_spark.pipeline.vectors import for_assign
from ddmafs_spark.pipeline.work import work_in
from ddmafs_spark.summary.scores import score

_SCORES = {"nmi": "NMI", "ami": "AMI", "ari": "ARI", "purity": "Purity", "accuracy": "Accuracy"}
_AGREEMENT = (
    (0.8, "The clusters hardly depend on the seed."),
    (0.6, "The main clusters hold, but their borders move with the seed."),
    (float("-inf"), "No firm clusters were found. More texts, or related long documents, may give some."),
)
_EFFECTS = {
    "helped": "The long documents helped",
    "hurt": "The long documents hurt, and may be about other things",
    "unclear": "The long documents made no clear difference",
}


def findings(job: Job) -> dict[str, Any]:
    """Label the job's texts with its model, and return the findings as plain JSON values."""
    path, settings, run = job.model_path, EvaluateSettings.pick(job.values), RunSettings.pick(job.values)
    if all(source.is_long for source in job.sources):
        raise UserError("--short is missing. Give the short texts to judge the model on, such as those it was fit to.")
    sources = [source for source in job.sources if not (source.is_long and settings.label_col)]
    subject = " or ".join(source.path for source in sources)
    with open_backend(to_read(sources, run) | to_open(path)) as backend, backend.explained(subject):
        saved = open_result(path, backend)
        unused: dict[str, Any] = {"keep_cols": (), **dict.fromkeys(("pin_col", "time_col", "time_format", "by"))}
        sources = [replace(one.recalling(saved.record), label_col=settings.label_col, **unused) for one in sources]
        model = saved.model
        parts, encoder = as_fitted(model, list(map(Part, sources)), job.values)
        with work_in(run, backend.spark) as work, open_batch(backend, parts, run, work, encoder) as batch:
            if not settings.label_col:
                return judge(batch.rows, batch.kinds, model, settings.seeds, encoder)
            labeller = Labeller.of(model, batch.kinds)
            return score(for_assign(batch, model, labeller.sources), labeller)


def in_words(found: Mapping[str, Any]) -> str:
    """What `evaluate` found, for a person to read."""
    return "\n".join(_scores(found) if "nmi" in found else _judgement(found))


def _scores(found: Mapping[str, Any]) -> Iterator[str]:
    yield f"{found['rows']:,} short texts, {found['classes']:,} class(es), {found['clusters']:,} cluster(s)."
    if found["rows_without_label"]:
        yield f"{found['rows_without_label']:,} more have no label, and are left out."
    if found["rows_without_cluster"]:
        yield f"{found['rows_without_cluster']:,} have no cluster, and count as one more."
    yield from (f"{title:<9}{found[name]:6.3f}" for name, title in _SCORES.items())


def _judgement(found: Mapping[str, Any]) -> Iterator[str]:
    seeds = found["seeds"]
    yield f"Coherence: {found['coherence']:.2f} (NPMI of the top words, from -1 to 1, averaged over the short texts)."
    yield (
        f"Agreement between {len(seeds['clusters'])} seeds: {seeds['agreement']:.2f} (AMI, on {found['texts']:,} "
        f"distinct short texts), with {_range(seeds['clusters'])} cluster(s)."
    )
    yield next(words for least, words in _AGREEMENT if seeds["agreement"] >= least)
    if alone := found.get("seeds_without_long"):
        yield (
            f"{_EFFECTS[found['effect_of_long']]}: without them the seeds agree at {alone['agreement']:.2f}, "
            f"with {_range(alone['clusters'])} cluster(s)."
        )


def _range(counts: list[int]) -> str:
    return f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
