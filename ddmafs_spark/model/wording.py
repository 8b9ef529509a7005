"""How people write the words of each topic. A model carries this, so that its labels need no texts."""

from dataclasses import dataclass, field

import pyarrow as pa

USAGE = pa.schema([("topic", pa.int32()), ("terms", pa.string()), ("written", pa.string()), ("texts", pa.float64())])


@dataclass(frozen=True)
class Wording:
    """What labels need beside the counts. With none of it, a label lists the vocabulary's words.

    Attributes:
        usage: the ways in which each finest topic's best words and phrases are written, and in about how many of its
            texts. `topic` is the topic's id, and `terms` are joined by the tokeniser's separator. Rows of an id that
            the model no longer has do no harm.
        hidden: words that no label, list of top words or phrase shows, as the user gave them.
    """

    usage: pa.Table = field(default_factory=USAGE.empty_table)
    hidden: tuple[str, ...] = ()
