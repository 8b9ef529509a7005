"""A sentence encoder that can be pickled and sent to other machines."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ddmafs_spark.errors import UserError

# Tokens in a batch. The speed is flat from 128 to 1,024, and smaller batches spread better over the threads.
_BATCH_TOKENS = 256
# The output of a network that does its own pooling.
POOLED_OUTPUT = "sentence_embedding"
_POOL: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.sum(axis=1, dtype=np.float32),
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
}

_OPEN: dict["EncoderId", tuple[Any, Any]] = {}
_OPEN_LOCK = threading.Lock()


@dataclass(frozen=True)
class EncoderId:
    """What a model records of its encoder. Two that are equal give the same vectors, wherever their files lie.

    Attributes:
        name: the name on the hub, or a folder.
        revision: the hub's commit.
        checksum: SHA-256 of the network, the tokenizer and their settings.
        quantised: whether the network is run with 8-bit integers.
    """

    name: str = field(compare=False)
    revision: str | None = field(compare=False)
    checksum: str
    quantised: bool


@dataclass(frozen=True)
class SentenceEncoder:
    """Gives each text a vector that does not depend on the other texts, since no batch is padded or shares a scale.

    Attributes:
        network: the ONNX model.
        tokenizer: the JSON of `tokenizers`.
        batched: false for a network that came with one scale for a whole batch, and so must see each text alone.
    """

    id: EncoderId
    network: bytes = field(repr=False)
    tokenizer: str = field(repr=False)
    pooling: str
    prompt: str
    batched: bool

    def encode(self, texts: Sequence[str], threads: int | None = None) -> np.ndarray:
        """The (texts, length) float32 vectors of one or more texts, each of norm 1. By default all cores work."""
        session, tokenizer = self._open()
        tokens = [tokenizer.encode(self.prompt + text).ids for text in texts]
        batches = list(_batches(tokens, _BATCH_TOKENS if self.batched else 0))
        with ThreadPoolExecutor(threads or _cores()) as pool:
            parts = list(pool.map(lambda rows: self._run(session, np.array([tokens[row] for row in rows])), batches))
        vectors = np.concatenate(parts)[np.argsort(np.concatenate(batches))]
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-20))

    def _run(self, session: Any, tokens: np.ndarray) -> np.ndarray:
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.indices(tokens.shape)[1],
        }
        outputs = [one.name for one in session.get_outputs()]
        wanted = POOLED_OUTPUT if POOLED_OUTPUT in outputs else outputs[0]
        [found] = session.run([wanted], {one.name: known[one.name] for one in session.get_inputs()})
        return np.array(found if found.ndim == 2 else _POOL[self.pooling](found), np.float32)

    def _open(self) -> tuple[Any, Any]:
        """The runtime's session and the tokenizer. A process keeps those of the last encoder that it used."""
        with _OPEN_LOCK:
            if self.id not in _OPEN:
                _OPEN.clear()
                try:
                    _OPEN[self.id] = _session(self.network), _tokenizer(self.tokenizer)
                except ModuleNotFoundError as error:
                    raise UserError(f"An executor lacks {error.name}. Install the extra `encoder` on each.") from error
            return _OPEN[self.id]


def _batches(tokens: Sequence[Sequence[int]], most_tokens: int) -> Iterator[list[int]]:
    """Rows that have the same number of tokens."""
    by_length = defaultdict(list)
    for row, own in enumerate(tokens):
        by_length[len(own)].append(row)
    for length, rows in by_length.items():
        size = max(1, most_tokens // max(1, length))
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _session(network: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Threads take whole batches, so their number cannot change the order of a sum.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def _tokenizer(spec: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(spec)
    # From version 1.0, only a compiled tokenizer encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
