"""Which clusters are alike, and a map on which those lie close together."""

import numpy as np
import scipy.sparse as sp

RELATED = 3
# Clusters with a lower cosine than this have only chance words in common.
_LEAST_LIKENESS = 0.05
# The largest clusters that get a place on the map. More takes time by the square, and crowds the map.
MOST_MAPPED = 400
_ROWS_AT_ONCE = 500
_NEIGHBOURS = 5
_STEPS = 300


def profiles(scores: sp.csr_matrix) -> sp.csr_matrix:
    """(C, V) unit vectors. The square root keeps one dominant word from deciding every comparison."""
    totals = np.maximum(scores @ np.ones(scores.shape[1]), 1e-300)
    return sp.csr_matrix(sp.diags(1 / totals) @ scores).sqrt().sorted_indices()


def related(vectors: sp.csr_matrix) -> list[np.ndarray]:
    """The indices of the profiles most like each one, closest first."""
    found = []
    for start in range(0, vectors.shape[0], _ROWS_AT_ONCE):
        likeness = (vectors[start : start + _ROWS_AT_ONCE] @ vectors.T).toarray()
        np.fill_diagonal(likeness[:, start:], 0)
        for row in likeness:
            alike = np.flatnonzero(row >= _LEAST_LIKENESS)
            found.append(alike[np.argsort(-row[alike], kind="stable")[:RELATED]])
    return found


def positions(vectors: sp.csr_matrix, sizes: np.ndarray) -> np.ndarray:
    """(C, 2) places within the unit square, by t-SNE; NaN for the clusters that are too small to be mapped."""
    mapped = np.argsort(-sizes, kind="stable")[:MOST_MAPPED]
    places, likeness = np.full((len(sizes), 2), np.nan), (vectors[mapped] @ vectors[mapped].T).toarray()
    np.fill_diagonal(likeness, 0)
    points = _embed(_attraction(likeness)) if len(mapped) > 1 else np.zeros((1, 2))
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    places[mapped] = 0.5 + points / max(np.ptp(points, axis=0).max(), 1e-12)
    return places


def _attraction(likeness: np.ndarray) -> np.ndarray:
    """Each cluster draws its few nearest neighbours most, however faint the likeness. The whole sums to 1."""
    rank = np.argsort(np.argsort(-likeness, axis=1, kind="stable"), axis=1)
    pull = (likeness + 1e-3) * np.exp(-rank / _NEIGHBOURS)
    np.fill_diagonal(pull, 0)
    pull /= pull.sum(axis=1, keepdims=True)
    return ((pull + pull.T) / (2 * len(pull))).astype(np.float32)


def _embed(attraction: np.ndarray) -> np.ndarray:
    size = len(attraction)
    points = np.random.default_rng(0).normal(0, 0.1, (size, 2)).astype(np.float32)
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        # Exaggerating the attraction at first lets groups form before they spread out.
        exaggeration = 4 if step < _STEPS // 4 else 1
        x, y = points.T
        closeness = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        np.fill_diagonal(closeness, 0)
        force = (exaggeration * attraction - closeness / closeness.sum()) * closeness
        gradient = force.sum(axis=1, keepdims=True) * points - force @ points
        velocity = 0.8 * velocity - size / (2 * exaggeration) * gradient
        points = points + velocity
    return points.astype(np.float64)
