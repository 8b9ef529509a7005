"""Small corpora of made-up words, whose topics are known."""

import numpy as np
import pandas as pd


def word(topic, rank):
    return f"{'bdfgkmnprtvz'[topic]}o{'bdfgkmnprtvz'[rank % 12]}{'aiou'[rank // 12]}x"


def planted(rows, length, seed=0, topics=4):
    """Texts with two thirds of their words from one topic, and the rest from words that all share."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(topics, size=rows)
    texts = [
        " ".join(word(label if rng.random() < 2 / 3 else 11, int(48 * rng.random() ** 2)) for _ in range(length))
        for label in labels
    ]
    return pd.DataFrame({"id": [f"{seed}-{row}" for row in range(rows)], "text": texts, "topic": labels})
