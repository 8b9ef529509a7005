"""Twitter's exports as one row for each tweet, with its whole text.

The API cuts `text` short in long tweets and in retweets, and keeps the whole of it elsewhere.
"""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, StringType, StructType

from ddmafs_spark.io.inputs.columns import find
from ddmafs_spark.io.inputs.names import simplified

# Where the tweets lie in a v2 page or stream, a v1.1 search, a premium search and an account's archive.
_WRAPPERS = ("data", "statuses", "results", "tweet")
# Where a tweet's text may be, the fullest first.
_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text")
# Other data has columns called text and full_text too, but none of these.
_MARKS = ("id_str", "extended_tweet", "retweeted_status", "note_tweet", "referenced_tweets")


def unwrap_tweets(frame: DataFrame, text_col: str) -> DataFrame:
    """Put each tweet's fields at the top of a row of its own, and complete its text. Other data is left as it is."""
    wrapper = _wrapper(frame.schema, text_col)
    if wrapper:
        frame = _hoisted(frame, wrapper)
    schema = frame.schema
    is_tweets = any(find(schema, mark) for mark in _MARKS) or not find(schema, "text")
    name = simplified(text_col).removeprefix(f"{wrapper}.")
    if not (is_tweets and name in ("text", "full_text") and _own_texts(schema)):
        return frame
    texts = [*_retweeted_texts(schema), *(F.col(path) for path in _own_texts(schema))]
    frame = frame.withColumn(name, F.coalesce(*texts))
    if wrapper:
        frame = frame.withColumn(wrapper, F.col(wrapper).withField(name, F.col(name)))
    # JavaScript tools round the number, which is why the API gives the id as a string too.
    if find(schema, "id_str"):
        ids = [F.col(one).cast("string") for one in ("id_str", "id") if find(schema, one)]
        frame = frame.withColumn("id", F.coalesce(*ids))
    return frame


def _wrapper(schema: StructType, text_col: str) -> str | None:
    for name in _WRAPPERS:
        tweet = _record(schema, name)
        if tweet and find(tweet, "id") and _own_texts(tweet):
            is_named = simplified(text_col).startswith(f"{name}.")
            if is_named or (not find(schema, text_col) and (text_col == "text" or find(tweet, text_col))):
                return name
    # Any list of records, as in {"rows": [...]}, is a page of documents, unless the row is a document itself.
    text = find(schema, text_col)
    is_page = text and text.is_in_list and len(text.path) == 2 and not (find(schema, "id") or find(schema, "text"))
    return simplified(text.path[0]) if text and is_page else None


def _record(schema: DataType, name: str) -> StructType | None:
    """The type of a struct, or of the structs in an array."""
    found = find(schema, name)
    kind = found and (found.type.elementType if isinstance(found.type, ArrayType) else found.type)
    return kind if isinstance(kind, StructType) else None


def _hoisted(frame: DataFrame, wrapper: str) -> DataFrame:
    schema = frame.schema
    found, tweet = find(schema, wrapper), _record(schema, wrapper) or StructType()
    if found and isinstance(found.type, ArrayType):
        # A page's own id would be the same for all its tweets.
        frame = frame.withColumn(wrapper, F.explode(wrapper)).drop("id")
    taken = {simplified(name) for name in frame.columns}
    return frame.withColumns({name: F.col(wrapper)[name] for name in tweet.names if simplified(name) not in taken})


def _own_texts(tweet: StructType | None) -> list[str]:
    return [path for path in _TEXTS if tweet and (found := find(tweet, path)) and isinstance(found.type, StringType)]


def _retweeted_texts(schema: StructType) -> list[Column]:
    """The texts of the tweet that a row retweets: in v1.1, in flattened v2, and among a v2 page's includes."""
    texts = [F.col(f"retweeted_status.{path}") for path in _own_texts(_record(schema, "retweeted_status"))]
    reference = _record(schema, "referenced_tweets")
    if not (reference and find(reference, "type")):
        return texts
    retweeted = F.get(F.filter("referenced_tweets", lambda one: one["type"] == "retweeted"), 0)
    texts += [_at(retweeted, path) for path in _own_texts(reference)]
    if paths := _own_texts(_record(schema, "includes.tweets")):
        included = F.get(F.filter("includes.tweets", lambda one: one["id"] == retweeted["id"]), 0)
        texts += [_at(included, path) for path in paths]
    return texts


def _at(struct: Column, path: str) -> Column:
    for part in path.split("."):
        struct = struct[part]
    return struct
