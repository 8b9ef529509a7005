"""Time the encoder against sentence-transformers with its defaults, on the same cores and texts.

    python -m benchmarks.encoding DATA PYTHON [--cores 1]

PYTHON is an interpreter that has sentence-transformers. The two take turns, and the best of each one's turns counts.
Neither loading the model nor a first, small batch is timed.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import print_table
from ddmafs_spark.encoder.loading import load_encoder
from ddmafs_spark.encoder.prose import prose

CORPORA = "reddit250k", "crisis26"
PEER = """
import json, sys, time, numpy
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
for line in sys.stdin:
    texts, started = json.loads(line), time.perf_counter()
    vectors = model.encode(texts)
    seconds = time.perf_counter() - started
    numpy.save(sys.argv[1], vectors)
    print(seconds, flush=True)
"""


class Rivals:
    """Both encoders, loaded."""

    def __init__(self, python: str, saved: Path) -> None:
        self.encoder, self.saved = load_encoder("Xenova/all-MiniLM-L6-v2"), saved
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.peer = subprocess.Popen([python, "-c", PEER, saved], **pipes, text=True)

    def turn(self, texts: list[str]) -> tuple[float, float, float]:
        """Our texts a second, the peer's, and the mean cosine between the two's vectors."""
        print(json.dumps(texts), file=self.peer.stdin, flush=True)
        peer_seconds, started = float(self.peer.stdout.readline()), time.perf_counter()
        vectors = self.encoder.encode(texts)
        seconds = time.perf_counter() - started
        return len(texts) / seconds, len(texts) / peer_seconds, (vectors * np.load(self.saved)).sum(axis=1).mean()

    def row(self, data: Path, corpus: str, n_texts: int, turns: int) -> list[str]:
        """The figures for a corpus's first distinct texts."""
        texts = pq.read_table(data / corpus / "short.parquet")["text"][: 2 * n_texts].combine_chunks()
        texts = prose(texts).drop_null().unique()[:n_texts].to_pylist()
        self.turn(texts[:50])
        ours, peers, cosine = np.max([self.turn(texts) for _ in range(turns)], axis=0)
        return [corpus, f"{ours:.0f}", f"{peers:.0f}", f"{ours / peers:.2f}", f"{cosine:.3f}"]


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path)
    flags.add_argument("python")
    flags.add_argument("--cores", type=int, default=os.cpu_count())
    flags.add_argument("--texts", type=int, default=1_000)
    flags.add_argument("--turns", type=int, default=3)
    options = flags.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    with tempfile.TemporaryDirectory() as folder:
        rivals = Rivals(options.python, Path(folder) / "vectors.npy")
        with rivals.peer:
            rows = (rivals.row(options.data, corpus, options.texts, options.turns) for corpus in CORPORA)
            print_table(["Corpus", "Texts a second", "sentence-transformers", "Ratio", "Cosine"], rows)
