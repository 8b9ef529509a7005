"""What an encoder reads of a text."""

import pyarrow as pa

from ddmafs_spark.text.spelling import normalised, without_markup
from ddmafs_spark.text.words import LINK, MENTION

# Well past what a sentence encoder reads. The rest of a long document is not worth cleaning.
_MOST_CHARACTERS = 8_000


def prose(texts: pa.Array) -> pa.Array:
    """Each text without markup, links and mentions, or null if it then has no letter."""
    return pa.array([_cleaned(text) for text in without_markup(texts.fill_null("")).to_pylist()], pa.string())


def _cleaned(text: str) -> str | None:
    text = normalised(text[:_MOST_CHARACTERS])
    if "/" in text or "." in text:
        text = LINK.sub(" ", text)
    if "@" in text:
        text = MENTION.sub(" ", text.replace("RT @", "RT@"))
    return " ".join(text.split()).lstrip(": ") if any(map(str.isalpha, text)) else None
