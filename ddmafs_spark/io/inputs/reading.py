"""What every reader of a file is given."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pyarrow as pa

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.lookup import simplified
from ddmafs_spark.io.inputs.twitter import LINK_KEYS
from ddmafs_spark.io.inputs.x_archive import LongPosts

T = TypeVar("T")
# What a reader gives: some rows, and the file that they are from. That may be a file in an archive, or a sheet.
Piece = tuple[str, pa.Table]

_BATCH_ROWS = 5_000


@dataclass
class Reading:
    """How the files of one input are read.

    Attributes:
        schema: the columns of all the files together. It is None on the first reading, which finds them.
        uses_all: whether every column is wanted, and not just those that the source names.
        warnings: readers add to these.
        long_posts: the whole texts, if the files are of an archive of X.
        inner_formats: those of the files that were found in archives.
    """

    source: Source
    format: str
    schema: pa.Schema | None = None
    uses_all: bool = False
    warnings: list[str] = field(default_factory=list)
    inner_formats: set[str] = field(default_factory=set)
    long_posts: LongPosts = field(default_factory=LongPosts)

    @property
    def formats(self) -> set[str]:
        """The format of the files, or of those in them if they are archives."""
        return self.inner_formats or {self.format}

    def uses(self, name: str) -> bool:
        """Whether a column or a field may be needed. One that is not keeps its name, for messages, and no value."""
        return self.uses_all or _is_mentioned(simplified(name), self._mentions)

    def distinct(self, names: Sequence[str], file: str) -> list[str]:
        """A file's column names. Of those that count as one, the one spelled as asked keeps it, or else the first.

        The others, and columns that have no name, are named by their position, as Spark does.
        """
        asked, kept = {*named_columns(self.source).values(), *self.source.keep_cols}, dict[str, int]()
        for at in sorted(range(len(names)), key=lambda at: names[at] not in asked):
            first, name = names[kept.setdefault(simplified(names[at]), at)], names[at]
            if name != first and name in asked:
                raise UserError(f"{file} has both {first!r} and {name!r}, which count as one name. Rename one.")
        return [name if name and kept[simplified(name)] == at else f"_c{at}" for at, name in enumerate(names)]

    @functools.cached_property
    def _mentions(self) -> str:
        return mentions(self.source)


def mentions(source: Source) -> str:
    """A text that holds the name of every column and field that a source uses, and perhaps of others."""
    links = LINK_KEYS if source.has_links else ()
    return simplified(",".join((*named_columns(source).values(), *source.keep_cols, source.where or "", *links)))


@functools.lru_cache(maxsize=4096)
def _is_mentioned(name: str, text: str) -> bool:
    return "*" in text or bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def named_columns(source: Source) -> dict[str, str]:
    """The column that each setting names."""
    settings = "text_col", "id_col", "time_col", "language_col", "pin_col", "label_col", "vector_col", "by", "link_col"
    named = {setting: getattr(source, setting) for setting in settings} | {"id_col": source.id_col or "id"}
    return {setting: name for setting, name in named.items() if name}


def batched(items: Iterable[T], size: int = _BATCH_ROWS) -> Iterator[list[T]]:
    """Lists of items, few enough to be held as Python objects."""
    rest = iter(items)
    while some := list(itertools.islice(rest, size)):
        yield some
