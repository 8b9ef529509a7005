"""The export of a Bluesky account: an AT Protocol repository in a CAR file (atproto.com/specs/repository)."""

from collections.abc import Iterator
from typing import IO, Any

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.json_layouts import Record, bluesky_posts

# The whole file is decoded in memory. An account with 100,000 posts and as many likes takes about a fifth of this.
MOST_BYTES = 512 * 2**20


def read_repository(file: str, stream: IO[bytes]) -> list[Record]:
    """The account's posts, in the order of their keys, which is that of time."""
    import libipld

    if stream.seek(0, 2) > MOST_BYTES:
        raise UserError(
            f"{file} is over {MOST_BYTES >> 20} MiB, the limit for a CAR file. Write its posts as JSON Lines."
        )
    stream.seek(0)
    try:
        header, blocks = libipld.decode_car(stream.read())
        commit = blocks[header["roots"][0]]
        records = _records(blocks, commit["data"])
        return list(bluesky_posts({"uri": f"at://{commit['did']}/{key}", "record": one} for key, one in records))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise UserError(f"{file} is damaged, or is not the export of a Bluesky account. Fetch it again.") from error


def _records(blocks: dict[bytes, Any], link: bytes | None) -> Iterator[tuple[str, Any]]:
    """Walk a Merkle search tree. An entry's key is the first `p` bytes of the key before it, and then `k`."""
    if link is None:
        return
    node, key = blocks.pop(link), b""
    yield from _records(blocks, node.get("l"))
    for entry in node["e"]:
        key = key[: entry["p"]] + entry["k"]
        yield key.decode(), blocks[entry["v"]]
        yield from _records(blocks, entry.get("t"))
