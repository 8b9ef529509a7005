"""How people write the words of each topic. A model carries this, so that its labels need no texts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark.model.hierarchy import positions

USAGE = pa.schema([("topic", pa.int32()), ("terms", pa.string()), ("written", pa.string()), ("uses", pa.float64())])


@dataclass(frozen=True)
class Wording:
    """What labels need beside the counts. With none of it, a label lists the vocabulary's words.

    Attributes:
        usage: the ways in which each topic's best words and phrases are written, and about how often. `topic` is an id
            of any level, and `terms` are joined by the tokeniser's separator. Rows of an id that the model no longer
            has do no harm.
        hidden: words that no label, list of top words or phrase shows, as the user gave them.
    """

    usage: pa.Table = field(default_factory=USAGE.empty_table)
    hidden: tuple[str, ...] = ()

    def carried(self, gone: np.ndarray, heirs: np.ndarray, fading: float = 1.0) -> "Wording":
        """With the rows of some topics given to others, and all uses multiplied by `fading`."""
        ids, uses = self.usage["topic"].to_numpy(), self.usage["uses"].to_numpy()
        at = positions(ids, gone)
        columns = (
            np.where(at < 0, ids, np.append(heirs, 0)[at]),
            self.usage["terms"],
            self.usage["written"],
            uses * fading,
        )
        return replace(self, usage=pa.table(list(columns), schema=USAGE))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `usage`."""
        return zip(*(column.to_numpy().tolist() for column in self.usage.columns), strict=True)
