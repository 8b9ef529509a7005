import itertools

import numpy as np
import pytest
import scipy.sparse as sp

from ddmafs_spark.summary.coherence import coherence


def test_weighted_texts_give_the_npmi_of_the_texts_that_they_stand_for():
    random = np.random.default_rng(0)
    texts, weight = random.random((6000, 6)) < random.random((6000, 1)), random.integers(1, 5, 6000)
    whole = np.repeat(texts, weight, axis=0)

    def npmi(first, second):
        both = np.mean(whole[:, first] & whole[:, second])
        return np.log(both / whole[:, first].mean() / whole[:, second].mean()) / -np.log(both)

    lists = [[4, 0, 2], [5, 4]]
    wanted = [np.mean([npmi(*pair) for pair in itertools.combinations(words, 2)]) for words in lists]
    assert coherence(sp.csr_matrix(texts * 1), weight, list(map(np.array, lists))) == pytest.approx(wanted, abs=1e-3)


def test_it_is_finite_where_the_formula_is_not():
    texts = sp.csr_matrix([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0]] * 500)
    always, never, unseen, alone, none = [0, 1], [2, 3], [0, 4], [0], []
    lists = [np.array(words, np.int32) for words in (always, never, unseen, alone, none)]
    assert coherence(texts, np.ones(1000), lists) == pytest.approx([1, -0.82, 0, 0, 0], abs=0.01)


def test_rare_words_that_never_meet_are_no_evidence_either_way():
    assert coherence(sp.eye(1000), np.ones(1000), [np.array([0, 1])]) == pytest.approx([0], abs=0.001)
