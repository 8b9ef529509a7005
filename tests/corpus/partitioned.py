"""Rows that are cut into partitions as on Spark, with no Spark."""

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.rows import LocalRows

N_PARTITIONS = 5


class PartitionedRows(LocalRows):
    def __init__(self, table, partitions=None):
        super().__init__(table)
        self.partitions = np.arange(len(table)) % N_PARTITIONS if partitions is None else partitions

    def select(self, *columns):
        return PartitionedRows(self.table.select(columns), self.partitions)

    def union(self, other):
        return PartitionedRows(super().union(other).table)

    def look_up(self, other, by):
        return PartitionedRows(super().look_up(other, by).table)

    def repartition_by(self, *columns):
        return PartitionedRows(self.table, hash_strings(self.table[columns[0]]) % np.uint64(N_PARTITIONS))

    def map_partitions(self, transform, schema):
        parts = (self.table.take(np.flatnonzero(self.partitions == index)[::-1]) for index in range(N_PARTITIONS))
        tables = [LocalRows(part).map_partitions(transform, schema).collect() for part in parts]
        return PartitionedRows(pa.concat_tables(tables), np.repeat(range(N_PARTITIONS), list(map(len, tables))))
