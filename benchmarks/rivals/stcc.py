"""STCC (Xu et al. 2015): a convolutional network learns binary codes of the texts, and its features are clustered."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from scipy.special import expit
from sklearn.decomposition import TruncatedSVD
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from benchmarks.rivals.kmeans import tf_idf
from benchmarks.tokens import Tokens

NEIGHBOURS, DIMENSIONS = 15, 48
WIDTH, FILTERS, LONGEST = 3, 96, 16
BATCH, RATE, DROPOUT = 50, 0.01, 0.5


def deep_features(tokens: Tokens, seed: int, bits: int = 8, epochs: int = 3) -> np.ndarray:
    """The last hidden layer for each short text, after training."""
    rng = np.random.default_rng(seed)
    codes, windows = binary_codes(tokens.short, bits, rng), _windows(tokens.sequences, word_vectors(tokens, seed))
    network = Network.random(rng, windows.shape[2], bits)
    squares = [np.full_like(weights, 1e-8) for weights in network.weights]
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(codes)), max(len(codes) // BATCH, 1)):
            kept = (rng.random((len(rows), FILTERS)) >= DROPOUT) / np.float32(1 - DROPOUT)
            gradients = network.loss(windows[rows], codes[rows], kept)[1]
            for weights, gradient, square in zip(network.weights, gradients, squares, strict=True):
                square += gradient**2
                weights -= RATE * gradient / np.sqrt(square)  # AdaGrad
    return normalize(network.features(windows)[0])


def binary_codes(counts: sp.csr_matrix, bits: int, rng: np.random.Generator) -> np.ndarray:
    """Laplacian eigenmaps of the texts' nearest-neighbour graph, each cut at its median."""
    has_words = counts.getnnz(axis=1) > 0
    graph = kneighbors_graph(tf_idf(counts), NEIGHBOURS, mode="distance", metric="cosine")
    graph.data = np.exp(-graph.data) * (graph.data < 1)  # The heat kernel, among texts that share a word.
    graph = sp.diags(has_words.astype(float)) @ graph
    graph = graph.maximum(graph.T)
    degrees = np.asarray(graph.sum(axis=1)).ravel()
    # Without the mean degree added, each small island of texts would take an eigenvector for itself.
    scale = sp.diags((degrees + degrees.mean()) ** -0.5)
    vectors = eigsh(scale @ graph @ scale, bits + 1, which="LA", v0=rng.random(len(degrees)), tol=1e-4)[1]
    maps = scale @ vectors[:, :-1]
    return (maps > np.median(maps, axis=0)).astype(np.float32)


def word_vectors(tokens: Tokens, seed: int) -> np.ndarray:
    """A vector of length 1 for each word, from the short texts and the long documents that have it."""
    by_word = tf_idf(tokens.merged).T
    return normalize(TruncatedSVD(DIMENSIONS, random_state=seed).fit_transform(by_word))


@dataclass(frozen=True)
class Network:
    """A convolution, the maximum over its positions, tanh, and a logistic unit for each bit."""

    filters: np.ndarray
    output: np.ndarray
    bias: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator, n_inputs: int, bits: int) -> "Network":
        """Small random weights."""
        shapes = (n_inputs, FILTERS), (FILTERS, bits), (bits,)
        return cls(*(rng.normal(0, 0.02, shape).astype(np.float32) for shape in shapes))

    @property
    def weights(self) -> tuple[np.ndarray, ...]:
        """In the order of the gradients."""
        return self.filters, self.output, self.bias

    def features(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden layer, and the position at which each filter peaks."""
        maps = (windows.reshape(-1, windows.shape[2]) @ self.filters).reshape(*windows.shape[:2], -1)
        return np.tanh(maps.max(axis=1)), maps.argmax(axis=1)

    def loss(self, windows: np.ndarray, codes: np.ndarray, kept: np.ndarray) -> tuple[float, tuple[np.ndarray, ...]]:
        """The cross-entropy of the codes under a dropout mask, and its gradients."""
        hidden, peaks = self.features(windows)
        logits = (hidden * kept) @ self.output + self.bias
        errors = expit(logits) - codes
        by_position = np.zeros((*windows.shape[:2], FILTERS), windows.dtype)
        at_peaks = (errors @ self.output.T) * kept * (1 - hidden**2)
        np.put_along_axis(by_position, peaks[:, None], at_peaks[:, None], axis=1)
        of_filters = windows.reshape(-1, windows.shape[2]).T @ by_position.reshape(-1, FILTERS)
        loss = (np.logaddexp(0, logits) - codes * logits).sum()
        return float(loss), (of_filters, (hidden * kept).T @ errors, errors.sum(axis=0))


def _windows(sequences: list[np.ndarray], vectors: np.ndarray) -> np.ndarray:
    """(texts, positions, WIDTH · DIMENSIONS): the input of a wide convolution, with zeros beyond a text's ends."""
    padded = np.zeros((len(sequences), LONGEST + 2 * (WIDTH - 1), vectors.shape[1]), np.float32)
    for text, words in zip(padded, sequences, strict=True):
        text[WIDTH - 1 :][: min(len(words), LONGEST)] = vectors[words[:LONGEST]]
    return np.concatenate([padded[:, first : first + LONGEST + WIDTH - 1] for first in range(WIDTH)], axis=2)
