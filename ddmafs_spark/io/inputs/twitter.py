"""Twitter's exports as one row for each tweet, with its whole text.

The API cuts `text` short in long tweets and in retweets, and keeps the whole of it elsewhere. The schema alone says
where, so a table and a Spark DataFrame follow the same `wrapper_of` and `Texts`.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.io.inputs.lookup import Found, find, nested, record_type, require
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.values import as_text

# Where the tweets lie in a v2 page or stream, a v1.1 search, a premium search and an account's archive.
_WRAPPERS = ("data", "statuses", "results", "tweet")
# Where a tweet's text may be, the fullest first.
_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text")
# Other data has columns called text and full_text too, but none of these.
_MARKS = ("id_str", "extended_tweet", "retweeted_status", "note_tweet", "referenced_tweets")
_PAGES = 200
# Every name that is looked for here, at any depth.
TWEET_KEYS = frozenset((*_WRAPPERS, *_MARKS, "full_text", "text", "id", "type", "includes", "tweets"))


@dataclass(frozen=True)
class Texts:
    """Where the whole text of a row may be, the likeliest first, and the column `name` that is to hold it.

    Attributes:
        original: in the retweeted tweet of v1.1.
        referenced: fields of the retweeted tweet among `referenced_tweets`, in flattened v2.
        included: fields of that tweet among a v2 page's `includes.tweets`.
        ids: JavaScript tools round the number, which is why the API gives the id as a string too.
    """

    name: str
    original: list[Found]
    referenced: list[Found]
    included: list[Found]
    own: list[Found]
    ids: list[Found]


def may_hold_tweets(column: pa.Field) -> bool:
    """Whether a column may be needed to tell tweets and their whole texts."""
    key = simplified(column.name)
    return key in (*_MARKS, *_TEXTS) or (key in TWEET_KEYS and pa.types.is_nested(column.type))


def wrapper_of(schema: pa.Schema, text_col: str) -> Found | None:
    """The column whose struct, or each of whose structs, is a document, if the row itself is not."""
    for name in _WRAPPERS:
        tweet = _record(schema, name)
        if tweet and find(tweet, "id") and _own_texts(tweet):
            is_named = simplified(text_col).startswith(f"{name}.")
            if is_named or (not find(schema, text_col) and (text_col == "text" or find(tweet, text_col))):
                return find(schema, name)
    # Any list of records, as in {"rows": [...]}, is a page of documents, unless the row is a document itself.
    text = find(schema, text_col)
    is_page = text and text.is_in_list and len(text.path) == 2 and not (find(schema, "id") or find(schema, "text"))
    return find(schema, text.path[0]) if text and is_page else None


def texts_of(schema: pa.Schema, text_col: str, wrapper: Found | None) -> Texts | None:
    """Where the texts are, once the wrapper's fields are columns. None for what is not tweets."""
    is_tweets = any(find(schema, mark) for mark in _MARKS) or not find(schema, "text")
    name = simplified(text_col).removeprefix(f"{simplified(wrapper.name)}." if wrapper else "")
    if not (is_tweets and name in ("text", "full_text") and _own_texts(schema)):
        return None
    has_references = all(find(schema, f"referenced_tweets.{field}") for field in ("type", "id"))
    has_includes = has_references and find(schema, "includes.tweets.id")
    return Texts(
        (find(schema, name) or Found((name,), pa.string())).name,
        _own_texts(schema, "retweeted_status."),
        _own_texts(_record(schema, "referenced_tweets")) if find(schema, "referenced_tweets.type") else [],
        _own_texts(_record(schema, "includes.tweets")) if has_includes else [],
        _own_texts(schema),
        [found for one in ("id_str", "id") if (found := find(schema, one))] if find(schema, "id_str") else [],
    )


def _record(schema: pa.Schema, name: str) -> pa.StructType | None:
    found = find(schema, name)
    return found and record_type(found.type)


def _own_texts(tweet: pa.Schema | pa.StructType | None, prefix: str = "") -> list[Found]:
    return [one for path in _TEXTS if tweet and (one := find(tweet, prefix + path)) and pa.types.is_string(one.type)]


def unwrap_tweets(table: pa.Table, text_col: str, uses_includes: bool = False) -> pa.Table:
    """Put each tweet's fields at the top of a row of its own, and complete its text. Other data is left as it is."""
    wrapper = wrapper_of(table.schema, text_col)
    if not (wrapper and pa.types.is_list(wrapper.type)):
        return _unwrapped(table, text_col, wrapper)
    # Each tweet gets a copy of its page's includes, so a few pages are done at a time.
    parts = (_unwrapped(table.slice(at, _PAGES), text_col, wrapper) for at in range(0, len(table) or 1, _PAGES))
    unused = ["includes"] if "includes" in table.column_names and not uses_includes else []
    return pa.concat_tables(part.drop_columns(unused) for part in parts)


def _unwrapped(table: pa.Table, text_col: str, wrapper: Found | None) -> pa.Table:
    table = _hoisted(table, wrapper) if wrapper else table
    texts = texts_of(table.schema, text_col, wrapper)
    if texts is None:
        return table
    original, own = ([found.values(table) for found in some] for some in (texts.original, texts.own))
    table = _with(table, texts.name, pc.coalesce(*original, *_retweeted_in_v2(table, texts), *own))
    if wrapper:
        wrapped = pa.RecordBatch.from_struct_array(table[wrapper.name].combine_chunks())
        fields = _with(pa.Table.from_batches([wrapped]), texts.name, table[texts.name])
        table = _with(table, wrapper.name, as_struct(fields))
    return _with(table, "id", pc.coalesce(*(as_text(one.values(table)) for one in texts.ids))) if texts.ids else table


def as_struct(table: pa.Table) -> pa.ChunkedArray:
    """One struct for each row of a table."""
    return pa.chunked_array([batch.to_struct_array() for batch in table.to_batches()], pa.struct(table.schema))


def _with(table: pa.Table, name: str, values: pa.ChunkedArray) -> pa.Table:
    found = find(table.schema, name)
    return (table.drop_columns([found.name]) if found else table).append_column(name, values)


def _hoisted(table: pa.Table, wrapper: Found) -> pa.Table:
    tweets = wrapper.values(table)
    if pa.types.is_list(wrapper.type):
        # A page's own id would be the same for all its tweets.
        pages = pc.list_parent_indices(tweets)
        others = [name for name in table.column_names if simplified(name) not in ("id", simplified(wrapper.name))]
        tweets = pc.list_flatten(tweets)
        columns = [*(table[name].take(pages) for name in others), tweets]
        table = pa.table(columns, names=[*others, wrapper.name])
    for field, values in zip(tweets.type, tweets.flatten(), strict=True):
        table = table if find(table.schema, field.name) else table.append_column(field.name, values)
    return table


def _retweeted_in_v2(table: pa.Table, texts: Texts) -> list[pa.Array]:
    if not (texts.referenced or texts.included):
        return []
    retweeted = _chosen(table, "referenced_tweets", "type", pa.repeat("retweeted", len(table)))
    found = [nested(retweeted, one.path) for one in texts.referenced]
    if texts.included:
        included = _chosen(table, "includes.tweets", "id", nested(retweeted, ["id"]))
        found += [nested(included, one.path) for one in texts.included]
    return found


def _chosen(table: pa.Table, name: str, key: str, wanted: pa.Array) -> pa.Array:
    """From each row's list of records, the first whose `key` has the value that is wanted for that row."""
    lists = require(table.schema, name, "text_col", "The input").values(table).combine_chunks()
    records, rows = lists.flatten(), pc.list_parent_indices(lists)
    is_wanted = pc.equal(nested(records, [key]).cast(pa.string()), wanted.cast(pa.string()).take(rows))
    first = pc.index_in(pa.array(range(len(table)), rows.type), rows.filter(is_wanted))
    return records.filter(is_wanted).take(first)
