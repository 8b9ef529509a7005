import numpy as np
import pytest

from ddmafs_spark.core.adaptive.weights import _count_tables, learn_pulls

IS_LONG = np.array([False, True])


def test_skipping_counts_as_many_tables_as_visiting_every_text():
    rng, sizes, pulls = np.random.default_rng(0), np.array([5000, 3, 0]), np.array([[30.0, 0.2, 1], [10, 0, 1]])
    found = np.mean([_count_tables(rng, sizes, pulls, 0.5) for _ in range(3000)], axis=0)
    expected = [pulls[:, k] * (1 / (0.5 + pulls[:, k].sum() + np.arange(size))).sum() for k, size in enumerate(sizes)]
    assert found == pytest.approx(np.transpose(expected), rel=0.02, abs=0.03)


def test_long_documents_pull_as_far_as_their_sizes_agree():
    assert learn_pulls(np.array([[10, 20, 70], [100, 200, 700]]), IS_LONG, 0.1).tolist() == [0, 1000]
    assert learn_pulls(np.array([[50, 50, 0], [100, 200, 700]]), IS_LONG, 0.1)[1] < 5
