import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ddmafs_spark.core.packed import PackedCounts

tables = arrays(np.int32, (700, 9), elements=st.integers(0, 2**30 - 1), fill=st.just(0))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(tables, tables)
def test_packed_tables_add_as_dense_ones_do(left, right):
    assert ((PackedCounts.of(left) + PackedCounts.of(right)).dense() == left + right).all()


def test_a_filled_cell_takes_about_two_bytes():
    table = np.random.default_rng(0).poisson(0.1, (5000, 50)).astype(np.int32)
    assert len(PackedCounts.of(table).data) < 2.1 * np.count_nonzero(table)
