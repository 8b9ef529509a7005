"""JSON in any layout: a value a line, an array, or indented values one after another. Nothing here needs Spark."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ddmafs_spark.errors import UserError

_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder()


def read_objects(file: str, lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    """Each object in a file, or in its arrays."""
    for number, line in enumerate(lines):
        try:
            values = list(_values(line))
        except json.JSONDecodeError as error:
            if _NOT_SPACE.search(line, error.pos):
                raise _malformed(file, number, error) from None
            # The line ends in mid-value, as in an indented file.
            yield from _remaining_objects(file, number, "".join(itertools.chain([line], lines)))
            return
        for value in values:
            yield from _objects(value, file, number)


def _remaining_objects(file: str, lines_before: int, text: str) -> Iterator[dict[str, Any]]:
    try:
        for value in _values(text):
            yield from _objects(value, file, lines_before)
    except json.JSONDecodeError as error:
        raise _malformed(file, lines_before, error) from None


def _values(text: str) -> Iterator[Any]:
    end = 0
    while start := _NOT_SPACE.search(text, end):
        value, end = _DECODER.raw_decode(text, start.start())
        yield value


def _objects(value: Any, file: str, lines_before: int) -> Iterator[dict[str, Any]]:
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            raise UserError(
                f"{file} holds {json.dumps(item)[:40]} at or after line {lines_before + 1}, where an object should be. "
                'Write each document as {"text": ...}.'
            )
        yield item


def _malformed(file: str, lines_before: int, error: json.JSONDecodeError) -> UserError:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20]
    return UserError(
        f"Line {lines_before + error.lineno} of {file} is not valid JSON ({error.msg.removesuffix(' at')}, "
        f"near {near!r}). Mend or delete it, or the line before if that one is cut short."
    )


def merged(example: Any, value: Any) -> Any:
    """Grow `example` to have every key of `value`, and the more general type where the two differ."""
    if value is None:
        return example
    if isinstance(value, dict) and isinstance(example, dict | None):
        example = example or {}
        for key, inner in value.items():
            example[key] = merged(example.get(key), inner)
        return example
    if isinstance(value, list) and isinstance(example, list | None):
        item = example[0] if example else None
        for inner in value:
            item = merged(item, inner)
        return [item]
    if isinstance(value, str):
        return ""
    if example is None or type(example) is type(value):
        return value if example is None else max(example, value, key=abs)
    return 0.5 if {type(example), type(value)} == {int, float} else ""
