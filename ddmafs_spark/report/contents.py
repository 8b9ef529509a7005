"""A run's tables and record, put in the order in which the page shows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.report.timeline import Timeline
from ddmafs_spark.report.wording import clipped

Row = dict[str, Any]

_WORDS_SHOWN = 40


@dataclass(frozen=True)
class Words:
    """The vocabulary's two parts: how many words each has, and its commonest."""

    n_kept: int
    n_aside: int
    kept: list[str]
    aside: list[str]

    @classmethod
    def of(cls, vocabulary: pa.Table) -> "Words":
        """Split the table "vocabulary"."""
        flags = vocabulary["discriminative"]
        kept, aside = vocabulary.filter(flags), vocabulary.filter(pc.invert(flags))
        order = [("documents", "descending"), ("word", "ascending")]
        commonest = (part.sort_by(order)["word"][:_WORDS_SHOWN].to_pylist() for part in (kept, aside))
        return cls(len(kept), len(aside), *commonest)


@dataclass(frozen=True)
class Contents:
    """What there is to show. Clusters stand largest first, and each has gained `broad`, its broadest theme."""

    record: dict[str, Any]
    clusters: list[Row]
    themes: list[Row]
    timeline: Timeline | None
    words: Words | None
    trace: list[Row]

    @classmethod
    def of(cls, tables: Mapping[str, pa.Table], record: dict[str, Any]) -> "Contents":
        """Take tables in any order of rows, as they come back from files."""
        themes = tables["themes"].sort_by("theme").to_pylist()
        order = [("n_short", "descending"), ("n_long", "descending"), ("cluster", "ascending")]
        clusters = tables["clusters"].sort_by(order).to_pylist()
        for row in *themes, *clusters:
            row["label"] = clipped(row["label"])
        for row in clusters:
            parent = themes[row["theme"]]["parent"]
            row["broad"] = row["theme"] if parent is None else parent
        return cls(
            record,
            clusters,
            themes,
            Timeline.of(tables["volume"]) if "volume" in tables else None,
            Words.of(tables["vocabulary"]) if "vocabulary" in tables else None,
            tables["trace"].sort_by("iteration").to_pylist() if "trace" in tables else [],
        )

    @cached_property
    def labels(self) -> dict[int, str]:
        """Each cluster's label, by its number."""
        return {row["cluster"]: row["label"] for row in self.clusters}

    @cached_property
    def n_short(self) -> int:
        """The short texts that have a cluster."""
        return sum(row["n_short"] for row in self.clusters)

    @cached_property
    def n_long(self) -> int:
        """The long documents that have a cluster."""
        return sum(row["n_long"] for row in self.clusters)

    @cached_property
    def broad_themes(self) -> list[Row]:
        """The themes that have no parent."""
        return [row for row in self.themes if row["parent"] is None]

    @cached_property
    def by_support(self) -> dict[str, list[Row]]:
        """The clusters that the model learned from both lengths, from short texts only and from long ones only."""
        return {kind: [row for row in self.clusters if row["support"] == kind] for kind in ("both", "short", "long")}

    @cached_property
    def has_long(self) -> bool:
        """Whether the model learned from long documents."""
        return bool(self.by_support["both"] or self.by_support["long"])
