"""What a model's topics are called, and how people write their words. With this, labels need no texts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.tables import with_columns
from ddmafs_spark.model.topic_history import with_heirs

USAGE = pa.schema([("topic", pa.int32()), ("terms", pa.string()), ("written", pa.string()), ("uses", pa.float64())])


class Caption(NamedTuple):
    """What a language model wrote of a topic.

    Attributes:
        name: None if the topic had a name of the user's.
        llm: the model that wrote it.
        terms: the weights of the topic's best terms at that time, which tell whether it has changed since.
    """

    name: str | None
    description: str | None
    llm: str
    terms: dict[str, float]


@dataclass(frozen=True)
class Wording:
    """What labels need beside the counts. With none of it, a label lists the vocabulary's words.

    Attributes:
        usage: the ways in which each topic's best words and phrases are written, and about how often. `topic` is an id
            of any level, and `terms` are joined by the tokeniser's separator. Rows of an id that the model no longer
            has do no harm.
        hidden: words that no label, list of top words or phrase shows, as the user gave them.
        shown: words that they may show, although they are offensive or look like secrets.
        captions: by the topic's id, which updates and refits keep.
    """

    usage: pa.Table = field(default_factory=USAGE.empty_table)
    hidden: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    captions: Mapping[int, Caption] = field(default_factory=dict)

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], usage: pa.Table) -> "Wording":
        """The inverse of `to_header`."""
        captions = {int(id_): Caption(**one) for id_, one in header.get("captions", {}).items()}
        return cls(usage, tuple(header["hidden_words"]), tuple(header.get("shown_words", ())), captions)

    def to_header(self) -> dict[str, Any]:
        """All but `usage`, as JSON values."""
        captions = {str(id_): one._asdict() for id_, one in self.captions.items()}
        return {"hidden_words": self.hidden, "shown_words": self.shown, "captions": captions}

    def for_refit(self) -> "Wording":
        """Without what was learned from the earlier texts."""
        return replace(self, usage=USAGE.empty_table())

    def carried(self, gone: np.ndarray, heirs: np.ndarray, fading: float = 1.0) -> "Wording":
        """With the rows of some topics given to others, and all uses multiplied by `fading`."""
        usage = with_heirs(self.usage, gone, heirs)
        return replace(self, usage=with_columns(usage, uses=usage["uses"].to_numpy() * fading))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `usage`."""
        return zip(*(column.to_numpy().tolist() for column in self.usage.columns), strict=True)
