"""What the local model and the Spark model do in the same way."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import pyarrow as pa

from ddmafs_spark.config.fit import LabelSettings
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.export import File, export_rows, export_run, export_topics
from ddmafs_spark.io.output.all_runs import AllRuns
from ddmafs_spark.io.output.erase import erase_history
from ddmafs_spark.local.inputs import rows_to_label
from ddmafs_spark.local.messages import Messages
from ddmafs_spark.model.assignments import LABELS
from ddmafs_spark.model.edits import Reference
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.pipeline.assign import with_labels
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.edit import Edits, edit
from ddmafs_spark.pipeline.encoders import encoder_of
from ddmafs_spark.pipeline.name import captioned
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.report.page import inline, render
from ddmafs_spark.report.text import summary_lines
from ddmafs_spark.summary.custom_names import NameFunction, names_from
from ddmafs_spark.summary.search import search
from ddmafs_spark.summary.word_index import word_index

M = TypeVar("M", bound="BaseModel")

_CURES = {
    **dict.fromkeys(["volume", "topic_volume"], "Set --time-col, and fit again."),
    "breakdown": "Set --by, and fit again.",
}


class _Labels(NamedTuple):
    cluster: int | None
    label: str | None
    probability: float | None
    score: float | None
    status: str


class Assignment(_Labels):
    """What `assign` would write for a text, and its cluster's label. Unless `status` is "ok", it has no cluster.

    It unpacks as five values. The further columns are attributes alone.
    """

    topic_path: list[int] | None = None
    weak_fit: bool | None = None
    category: str | None = None
    runners_up: list[dict[str, Any]] | None = None


class Summary:
    """The largest clusters when printed, and the whole report as the last value of a cell."""

    def __init__(self, result: Result) -> None:
        self._result = result

    @property
    def record(self) -> dict[str, Any]:
        """What run.json holds: settings, row counts, timings and warnings."""
        return self._result.record

    @property
    def html(self) -> str:
        """The report, as one page that needs no network."""
        return render(self._result.tables, self.record, word_index(self._result.model))

    def __repr__(self) -> str:
        tables = self._result.tables
        warnings = (f"Warning: {warning}" for warning in self.record["warnings"])
        return "\n".join([*summary_lines(self.record, tables["clusters"], tables.get("trends")), *warnings])

    def _repr_html_(self) -> str:
        return inline(self.html)


class BaseModel(ABC):
    """A model and the run that made it. An edit returns a copy, and takes a cluster's id, name or label."""

    _result: Result
    _wording: ClassVar[Messages]

    @abstractmethod
    def _with(self: M, result: Result) -> M:
        """A copy that holds another run."""

    @abstractmethod
    def _frame(self, table: pa.Table) -> Any:
        """A table as this model's users get it."""

    @property
    def _spark(self) -> Any:
        """The session that reads this model's OUTPUT, if any does."""
        return None

    @property
    def summary(self) -> Summary:
        """The run's findings: a short table when printed, and the report as the last value of a notebook's cell."""
        return Summary(self._result)

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()

    @property
    def labels(self) -> dict[int, str]:
        """Each cluster's label, by its id."""
        return dict(self._result.labels)

    @property
    def clusters(self) -> Any:
        """A row for each cluster, with its label, sizes, top words and typical texts."""
        return self.table("clusters")

    @property
    def topics(self) -> Any:
        """A row for each topic of each level, with its parent."""
        return self.table("topics")

    def table(self, name: str, all_runs: bool = False) -> Any:
        """One of the run's tables, by the name of its folder; or that table over all the runs in the model's OUTPUT."""
        tables = self._result.tables
        with self._wording.errors():
            if all_runs:
                table = AllRuns(self._result.published(self._spark)).table(name)
                return self._frame(table) if isinstance(table, pa.Table) else table
            if name not in tables:
                cure = _CURES.get(name) or f"It has: {', '.join(sorted(tables))}."
                raise UserError(f"The model has no table {name!r}. {cure}")
            return self._frame(tables[name])

    def search(self, query: str, top: int = 5) -> Any:
        """The clusters that fit some words, best first, each with its topic that fits best. There may be none."""
        with self._wording.errors():
            return self._frame(search(self._result.model, query, top))

    def assign(
        self,
        texts: Any,
        *,
        source: str = "short",
        min_score: float | None = None,
        runners_up: int = 0,
        vectors: Iterable[Any] | None = None,
    ) -> list[Assignment]:
        """Label each of some texts, in this process.

        Args:
            texts: strings, or else a table or a `Path` with the columns that the last run read.
            source: short, long, or the name of one of the model's sources.
            min_score: texts that score less are outliers. By default, the model's own threshold.
            runners_up: how many next likeliest clusters to give.
            vectors: each text's embedding or None, if the model was fitted with `vector_col`.
        """
        model, labels = self._result.model, self._result.labels
        kind = next((one for one in model.sources if one.name == source), SourceKind(source, source == "long"))
        with self._wording.errors():
            labeller = Labeller.of(model, [kind], LabelSettings(min_score).min_score, runners_up)
            table = rows_to_label(self._result, kind, texts, vectors)
            batch = Batch(LocalRows(table), len(table), [kind], False, encoder=encoder_of(model, None))
            rows = with_labels(batch, model, labeller).collect()
        return [_assignment(row, labels) for row in rows.select(labeller.schema.names).to_pylist()]

    def export(self, path: File, rows: bool = False, all_runs: bool = False) -> None:
        """Write the topics, or else the labelled rows of this run or of all in its OUTPUT, as a .csv or .xlsx file."""
        result = self._result
        with self._wording.errors():
            if all_runs:
                export_run(result.published(self._spark), path, rows, all_runs)
            elif not rows:
                export_topics(result.tables, path, result.record)
            elif (assignments := result.assignments) is None:
                raise UserError("This model holds no labelled rows. Label the texts, and write the result yourself.")
            else:
                export_rows(lambda: [assignments().collect()], result.record, result.tables, path)

    def erase_history(self) -> None:
        """Delete every earlier run of the model's OUTPUT for good, with its labels, texts and model."""
        with self._wording.errors():
            erase_history(self._result.published(self._spark).output.uri, self._spark)

    def at_level(self: M, level: int) -> M:
        """A copy whose clusters are the topics of this level. Level 1 is the broadest."""
        return self._edited(Edits(level=level))

    def split(self: M, cluster: Reference) -> M:
        """A copy in which a cluster's children have taken its place."""
        return self._edited(Edits(split=[cluster]))

    def rename(self: M, cluster: Reference, name: str | None) -> M:
        """A copy in which a cluster has this name for its label."""
        return self._edited(Edits(rename=[(cluster, name)]))

    def names_from(self: M, path: File) -> M:
        """A copy with the names in an exported sheet's column `new_name`."""
        return self._edited(Edits(names_from=os.fspath(path)))

    def name_with(self: M, function: NameFunction, level: int | None = None) -> M:
        """A copy in which `function(words, examples)` has named the unnamed topics of every level, or of one."""
        with self._wording.errors():
            names = names_from(function, self._result.model, self._result.tables, level)
        return self._edited(Edits(rename=list(names.items())))

    def name_with_llm(self: M, name: str, url: str | None = None) -> M:
        """A copy in which the language model `name`, at OpenAI or at `url`, has named and described every topic.

        Masked examples are sent there, with the key in OPENAI_API_KEY. Topics that it has named before are not.
        """
        with self._wording.errors():
            return self._with(edit(captioned(self._result, name, url), Edits()))

    def hide_words(self: M, words: str | Sequence[str], hidden: bool = True) -> M:
        """A copy that keeps these words out of all labels, top words and phrases, or that no longer does."""
        return self._edited(Edits(hide_words=words) if hidden else Edits(show_words=words))

    def merge(self: M, clusters: Sequence[Reference]) -> M:
        """A copy in which these clusters are one, with the id of the first."""
        return self._edited(Edits(merge=[clusters]))

    def mute(self: M, cluster: Reference, muted: bool = True) -> M:
        """A copy that leaves a cluster's texts unassigned, with the status `muted`, or that no longer does."""
        return self._edited(Edits(mute=[cluster]) if muted else Edits(unmute=[cluster]))

    def coarsen(self: M, themes: int) -> M:
        """A copy in which the most alike clusters are merged, until this many are left."""
        return self._edited(Edits(themes=themes))

    def _edited(self: M, asked: Edits) -> M:
        with self._wording.errors():
            return self._with(edit(self._result, asked))


def _assignment(row: dict[str, Any], labels: Mapping[int, str]) -> Assignment:
    found = Assignment(label=labels.get(row["cluster"]), **{name: row.pop(name) for name in LABELS.names})
    vars(found).update(row)
    return found
