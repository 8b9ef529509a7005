"""JSON objects that are not one document each: pandas' tables, Mastodon's outbox and Bluesky's responses."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ddmafs_spark.io.inputs.names import simplified

Record = dict[str, Any]

BLUESKY_POST = "app.bsky.feed.post"


def documents(objects: Iterable[Record], text_col: str) -> Iterator[Record]:
    """The documents in some objects. An object of no known layout is one."""
    key = simplified(text_col)
    for one in objects:
        if isinstance(one.get(text_col), str):
            yield one
            continue
        found = _from_pandas(one, key)
        if found is None and text_col not in one:
            found = _from_mastodon(one) if "orderedItems" in one else _from_bluesky(one) if key == "text" else None
        is_empty_page = isinstance(one.get("meta"), dict) and one["meta"].get("result_count") == 0
        yield from found if found is not None else () if is_empty_page else (one,)


def _from_pandas(table: Record, key: str) -> Iterable[Record] | None:
    """The rows that `DataFrame.to_json` wrote, in the orients columns, index, split and table, or `to_dict('list')`."""
    if isinstance(table.get("data"), list):
        if isinstance(table.get("columns"), list) and all(isinstance(row, list) for row in table["data"]):
            return (dict(zip(map(str, table["columns"]), row, strict=False)) for row in table["data"])
        if isinstance(table.get("schema"), dict) and "fields" in table["schema"] and not key.startswith("data."):
            return _records(table["data"])
    kinds, names = set(map(type, table.values())), set(map(simplified, table))
    if kinds == {list} and {key, "id"} <= names and len(set(map(len, table.values()))) == 1:
        return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    if kinds != {dict}:
        return None
    inner = dict.fromkeys(name for values in table.values() for name in values)
    # An index has numbers in it. With words alone, the object could as well be one document in several languages.
    has_index = (key in names and any(map(str.isdigit, "".join(inner)))) or all(map(str.isdigit, inner))
    if {key, "id"} <= names or (inner and "." not in key and has_index):
        return ({"index": row} | {name: column.get(row) for name, column in table.items()} for row in inner)
    has_texts = len(table) > 1 and all(key in map(simplified, row) for row in table.values())
    is_by_index = has_texts or all(map(str.isdigit, table))
    return ({"index": name} | row for name, row in table.items()) if is_by_index else None


def _from_mastodon(outbox: Record) -> Iterator[Record]:
    """The posts of an ActivityStreams collection. A boost, an Announce, holds only the address of another's post."""
    for activity in _records(outbox["orderedItems"]):
        post = activity.get("object")
        if activity.get("type") == "Create" and isinstance(post, dict):
            language, content = next(iter(_record(post.get("contentMap")).items()), (None, None))
            text = _without_markup(post.get("content") or content)
            yield {**post, "text": text, "content": text, "lang": language}


def _without_markup(content: Any) -> str | None:
    """Mastodon cuts links and hashtags into several elements, so only paragraphs and breaks part words."""
    if not isinstance(content, str):
        return None
    broken = re.sub(r"(?i)<br\s*/?>|</(?:p|li|h\d|blockquote|pre)>", "\n", content)
    return html.unescape(re.sub("<[^<>]*>", "", broken)).strip()


def _from_bluesky(one: Record) -> Iterable[Record] | None:
    """The posts in an event of Jetstream, a view of a post, or a page of getAuthorFeed, searchPosts or listRecords."""
    if "did" in one and one.get("kind") in ("commit", "identity", "account"):
        commit = _record(one.get("commit"))
        uri = f"at://{one['did']}/{BLUESKY_POST}/{commit.get('rkey')}"
        return bluesky_posts(
            [{"uri": uri, "record": commit.get("record")}] if commit.get("operation") == "create" else []
        )
    pages = [one[name] for name in ("feed", "posts", "records") if isinstance(one.get(name), list)]
    if pages == [[]] and one.keys() <= {"feed", "posts", "records", "cursor", "hitsTotal"}:
        return []
    return (
        list(bluesky_posts(_record(item.get("post", item)) for item in _records(pages[0] if pages else [one]))) or None
    )


def bluesky_posts(views: Iterable[Record]) -> Iterator[Record]:
    """The posts among records that each have their `uri`, which becomes the id."""
    for view in views:
        post = _record(view.get("record") or view.get("value"))
        if post.get("$type") == BLUESKY_POST:
            languages = post.get("langs")
            language = languages[0] if isinstance(languages, list) and languages else None
            yield {**view, **post, "id": view.get("uri"), "lang": language}


def _record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _records(values: Any) -> list[Record]:
    return [one for one in values if isinstance(one, dict)] if isinstance(values, list) else []
