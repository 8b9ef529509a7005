"""The addresses in texts, and the join of short texts to the documents that they link to. Nothing is ever fetched."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat, is_among

# A long document's own addresses, or those that a short text links to, with spaces between.
ADDRESSES = pa.schema({"addresses": pa.string()})
# On Spark, the texts that share a link are dealt out to this many keys, so that no task gets them all.
SPREAD = 256

_INSIDE = r"""(?:(?![,;]https?:)[^\s<>"“”\[\]|、。，！？「」（）])+"""
_IN_TEXT = re.compile(rf"(?a:https?://|(?<![\w.-])(?=www\.|[\w.-]{{1,100}}\.[a-z]{{2,20}}/)){_INSIDE}", re.I)
_IN_COLUMN = re.compile(rf"[,;]?({_INSIDE})")
_START = re.compile(r"^(?:[a-z]+:)?(?://)?(?:www\.)?", re.I)
_TRACKING = re.compile(
    r"(?:(?:utm|mc|at|ns|pk|mtm|hsa|ref|wt)[_.]\w+|\w*clid|_ga|_gl|_hs\w+|[gw]braid|igsh|igshid|mibextid|mkt_tok|ref"
    r"|si|feature|cmp|cmpid|ocid|ncid|mbid|smid|smtyp|ito|xtor|sr_share)(?:=|$)",
    re.I,
)
_ASKED = pa.schema({"slot": pa.int64(), "rank": pa.int64(), "address": pa.int64()})


def normalised(link: str) -> str:
    """An address without what differs between links to one page: scheme, www., fragment, tracking and full stops."""
    link = link.partition("#")[0].strip("'’().,;:!?…*")
    place, _, query = _START.sub("", link).partition("?") if "/" in link or "." in link else (link, "", "")
    host, _, path = place.partition("/")
    asked = sorted(one for one in re.split("&(?:amp;)?", query) if one and not _TRACKING.match(one)) if query else ()
    return unquote(f"{host.lower()}/{path.rstrip('/')}?{'&'.join(asked)}").replace(" ", "+").rstrip("/?")


def with_addresses(rows: Rows, long_sources: Collection[str]) -> Rows:
    """Input rows with `ADDRESSES` in place of their column of links, if they have one."""
    return rows.extend(partial(addresses_of, long_sources), ADDRESSES, ["links"]) if "links" in rows.columns else rows


def addresses_of(long_sources: Collection[str], piece: pa.Table) -> pa.Table:
    """The `ADDRESSES` of some input rows. The links in a long document's text are not its own."""
    is_long = is_among(piece["source"], long_sources)
    may_link = pc.and_not(pc.match_substring_regex(piece["text"], r"(?i)/|www\."), is_long)
    given = piece["links"].to_pylist() if "links" in piece.column_names else [None] * len(piece)
    found = map(_addresses, given, pc.if_else(may_link, piece["text"], None).to_pylist())
    return pa.table([pa.array(found, pa.string(), size=len(piece))], schema=ADDRESSES)


def _addresses(given: str | None, text: str | None) -> str | None:
    written = _IN_TEXT.findall(text) if text else []
    links = (_IN_COLUMN.findall(given) if given else []) + written
    # An emoji or a Chinese word may follow a link with no space between, or be a part of it.
    links += [re.split("[^!-~]", one)[0] for one in written if not one.isascii()]
    return " ".join(filter(None, map(normalised, links))) or None


def each_address(piece: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The row and the hash of each address in a piece, in the order in which they are written."""
    lists = pc.split_pattern(flat(piece["addresses"]), " ")
    return pc.list_parent_indices(lists).to_numpy(), hash_strings(lists.flatten()).view(np.int64)


def looked_up(piece: pa.Table, documents: pa.Table) -> pa.Table:
    """For each row, the first document that it links to, or nulls. `documents` are sorted by their `address`."""
    rows, wanted = each_address(piece)
    known = documents["address"].to_numpy()
    at = np.searchsorted(known, wanted)
    is_known = at < np.searchsorted(known, wanted, side="right")
    linked, first = np.unique(rows[is_known], return_index=True)
    chosen = np.full(len(piece), -1)
    chosen[linked] = at[is_known][first]
    return documents.drop_columns("address").take(pa.array(chosen, mask=chosen < 0))


def joined(rows: Rows, documents: Rows, schema: pa.Schema) -> Rows:
    """`looked_up`, for more documents than a task can hold. They have this `schema`, and one row for each address."""
    rows = rows.extend(_slots, pa.schema({"slot": pa.int64()})).persist("slots")
    asked = first_of_each(rows.select("slot", "addresses").map_partitions(_asked, _ASKED), _ASKED, "slot", "rank")
    found = pa.schema([*_ASKED, *(one for one in schema if one.name != "address")])
    answers = asked.look_up(documents, "address").map_partitions(partial(map, pc.drop_null), found)
    return rows.look_up(first_of_each(answers, found, "slot").select("slot", *found.names[len(_ASKED) :]), "slot")


def first_of_each(rows: Rows, schema: pa.Schema, *keys: str) -> Rows:
    """Of the rows that agree in these columns of integers, the first in the order of all the columns."""
    return rows.repartition_by(keys[0]).map_partitions(partial(_firsts, keys), schema)


def _firsts(keys: tuple[str, ...], pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    if held := list(pieces):
        table = pa.concat_tables(held)
        table = table.sort_by([(name, "ascending") for name in dict.fromkeys((*keys, *table.column_names))])
        values = np.column_stack([table[name].to_numpy() for name in keys])
        yield table.filter(np.r_[True, (values[1:] != values[:-1]).any(axis=1)])


def _slots(piece: pa.Table) -> pa.Table:
    """Rows share a slot only if they have the same links. One with no link has a slot to itself."""
    own = combine(hash_strings(piece["id"]), hash_strings(piece["text"]))
    salts = np.where(piece["addresses"].is_valid().to_numpy(), own % np.uint64(SPREAD), own)
    return pa.table({"slot": combine(hash_strings(piece["addresses"]), salts).view(np.int64)})


def _asked(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for piece in pieces:
        rows, addresses = each_address(piece)
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        yield pa.table([piece["slot"].take(rows), ranks, addresses], schema=_ASKED)
