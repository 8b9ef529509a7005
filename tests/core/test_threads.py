from threadpoolctl import threadpool_info, threadpool_limits

from ddmafs_spark.core.threads import side_by_side


def blas_threads(_=None):
    return {one["num_threads"] for one in threadpool_info() if "numpy" in one["filepath"]}


def test_blas_has_one_thread_during_the_work_and_its_own_number_after():
    with threadpool_limits(2, "blas"):
        assert side_by_side(lambda _: side_by_side(blas_threads, "ab"), "ab") == [[{1}, {1}]] * 2
        assert blas_threads() == {2}
