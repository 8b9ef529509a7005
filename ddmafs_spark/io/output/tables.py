"""Tables that cannot be swapped in as folders: Delta ones, which runs add to, and those in a catalog."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.io.output.layout import Record

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

RUNS = "runs"

# Table properties: the first marks a table as this product's, the second names the attempt that made it.
_FORMAT, _ATTEMPT = "ddmafs.format", "ddmafs.attempt"
_NEW, _OLD = "__ddmafs_new", "__ddmafs_old"
_CHECKS_RETENTION = "spark.databricks.delta.retentionDurationCheck.enabled"


@dataclass(frozen=True)
class Pending:
    """An attempt to write tables, noted before it starts so that it can be undone."""

    run_id: str
    attempt: str
    format: str
    schema: str | None
    tables: list[str]
    dropped: list[str]


def open_tables(spark: SparkSession, out: Folder, format: str, schema: str | None) -> Tables:
    """Open the tables of an OUTPUT that has Delta or catalog ones."""
    if schema is None:
        return DeltaFolders(spark, out)
    return DeltaCatalog(spark, out, format, schema) if format == "delta" else ParquetCatalog(spark, out, format, schema)


def require_delta(spark: SparkSession, missing: Folder) -> None:
    """Refuse a session without Delta, by how it fails to read a folder that does not exist.

    Its settings would not tell, since Databricks has Delta built in.
    """
    try:
        _ = spark.read.format("delta").load(missing.uri).schema
    except Exception as error:
        if re.search("DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK_SESSION", str(error)):
            raise UserError(
                "--format delta needs Delta, which this Spark session lacks. Give spark-submit Delta's jars, "
                "extension and catalog (see docs/guides/deploy.md), or use --format parquet."
            ) from error


class Tables(ABC):
    """Where a run's tables go, in steps that can be undone."""

    def __init__(self, spark: SparkSession, out: Folder) -> None:
        self.spark, self.out = spark, out

    @abstractmethod
    def name(self, table: str) -> str:
        """The table's name in SQL."""

    @abstractmethod
    def has(self, table: str) -> bool:
        """Whether the table exists."""

    @abstractmethod
    def check(self, tables: list[str]) -> None:
        """Refuse if a table of one of these names is somebody else's."""

    @abstractmethod
    def read(self, table: str) -> DataFrame:
        """The rows of every run that the table holds."""

    @abstractmethod
    def write(self, frames: dict[str, DataFrame], pending: Pending, stage: Folder) -> None:
        """Write the tables in order. What is put in `stage` moves into OUTPUT with the run's files."""

    def written(self, table: str, run_id: str, stage: Folder) -> DataFrame:
        """The rows that `write` has just written."""
        return self.read(table).where(_is_run(run_id))

    @abstractmethod
    def settle(self, pending: Pending, committed: bool) -> None:
        """Tidy up after an attempt that was committed, or undo one that was not."""

    @abstractmethod
    def finished(self, run_id: str) -> tuple[str, Record] | None:
        """The OUTPUT and the record of a run whose rows are all here, if the tables keep earlier runs."""

    @abstractmethod
    def erase(self, table: str, run_ids: list[str]) -> None:
        """Delete some runs' rows for good, if the table exists."""


class Catalog(Tables):
    """Tables in the schema that --out-tables names."""

    def __init__(self, spark: SparkSession, out: Folder, format: str, schema: str) -> None:
        super().__init__(spark, out)
        self.format = format
        self.parts = [f"`{part.strip('`')}`" for part in schema.split(".")]
        self.schema = ".".join(self.parts)

    def name(self, table: str) -> str:
        return f"{self.schema}.`{table}`"

    def has(self, table: str) -> bool:
        return self.spark.catalog.tableExists(self.name(table))

    def read(self, table: str) -> DataFrame:
        return self.spark.table(self.name(table))

    def properties(self, table: str) -> dict[str, str]:
        rows = self.spark.sql(f"SHOW TBLPROPERTIES {self.name(table)}").collect() if self.has(table) else []
        return {row[0]: row[1] for row in rows}

    def check(self, tables: list[str]) -> None:
        if len(self.parts) == 2:
            self.spark.sql(f"SHOW SCHEMAS IN {self.parts[0]}").limit(1).collect()  # Fails if there is no such catalog.
        for table in filter(self.has, tables):
            found, name = self.properties(table).get(_FORMAT), self.name(table).replace("`", "")
            if found is None:
                raise UserError(f"The table {name} was not written by ddmafs. Give --out-tables another schema.")
            if found != self.format:
                raise UserError(f"The table {name} is {found}. Pass --format {found}, or another --out-tables.")

    def create(self, table: str, frame: DataFrame, attempt: str) -> None:
        if not self.spark.catalog.databaseExists(self.schema):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")
        writer = frame.writeTo(self.name(table)).using(self.format)
        properties = {_FORMAT: self.format, _ATTEMPT: attempt}
        if self.format == "delta":
            writer = writer.partitionedBy(frame["run_id"])
            properties |= _delta_properties(frame)
        for key, value in properties.items():
            writer = writer.tableProperty(key, value)
        writer.create()

    def drop(self, table: str) -> None:
        if _FORMAT in self.properties(table):
            self.spark.sql(f"DROP TABLE {self.name(table)}")

    def rename(self, table: str, target: str) -> None:
        # Spark's own catalog takes no catalog's name in the target.
        self.spark.sql(f"ALTER TABLE {self.name(table)} RENAME TO {self.parts[-1]}.`{target}`")


class ParquetCatalog(Catalog):
    """Tables that hold the latest run alone: written under other names, and renamed into place."""

    def write(self, frames: dict[str, DataFrame], pending: Pending, stage: Folder) -> None:
        for table, frame in frames.items():
            self.drop(table + _NEW)
            self.create(table + _NEW, frame, pending.attempt)
        for table in (*frames, *pending.dropped):
            if _FORMAT in self.properties(table):
                self.drop(table + _OLD)
                self.rename(table, table + _OLD)
        for table in frames:
            self.rename(table + _NEW, table)

    def settle(self, pending: Pending, committed: bool) -> None:
        for table in (*pending.tables, *pending.dropped):
            if not committed:
                self._restore(table, pending.attempt)
            self.drop(table + _OLD)

    def finished(self, run_id: str) -> None:
        return None

    def erase(self, table: str, run_ids: list[str]) -> None:
        """The table may by now hold the run of another OUTPUT, which stays."""
        if run_ids and self.has(table) and not self.read(table).where(_is_run(*run_ids)).isEmpty():
            self.spark.sql(f"TRUNCATE TABLE {self.name(table)}")

    def _restore(self, table: str, attempt: str) -> None:
        self.drop(table + _NEW)
        if self.properties(table).get(_ATTEMPT) == attempt:
            self.drop(table)
        if self.has(table + _OLD) and not self.has(table):
            self.rename(table + _OLD, table)


class Delta(Tables):
    """Tables with a partition for each run. A run's row in `runs` is written last and deleted first."""

    def settle(self, pending: Pending, committed: bool) -> None:
        if committed:
            return
        elsewhere = self.finished(pending.run_id)
        if elsewhere is None or elsewhere[0] == self.out.public_uri or pending.schema is None:
            for table in filter(self.has, reversed(pending.tables)):
                self.spark.sql(f"DELETE FROM {self.name(table)} WHERE {_is_run(pending.run_id)}")

    def erase(self, table: str, run_ids: list[str]) -> None:
        """Delete some runs' rows, and then the files that Delta would keep for a week."""
        checks = self.spark.conf.get(_CHECKS_RETENTION, "true")
        self.spark.conf.set(_CHECKS_RETENTION, "false")
        try:
            if self.has(table):
                if run_ids:
                    self.spark.sql(f"DELETE FROM {self.name(table)} WHERE {_is_run(*run_ids)}")
                self.spark.sql(f"VACUUM {self.name(table)} RETAIN 0 HOURS")
        finally:
            self.spark.conf.set(_CHECKS_RETENTION, str(checks))

    def finished(self, run_id: str) -> tuple[str, Record] | None:
        row = self.read(RUNS).where(_is_run(run_id)).first() if self.has(RUNS) else None
        return None if row is None else (row["output"], json.loads(row["record"]))


class DeltaFolders(Delta):
    """Delta tables under OUTPUT."""

    def has(self, table: str) -> bool:
        return self.out.exists(f"{table}/_delta_log")

    def name(self, table: str) -> str:
        return "delta.`{}`".format(self.out.child(table).uri.replace("`", "``"))

    def check(self, tables: list[str]) -> None:
        """The swap checks the names in OUTPUT."""

    def read(self, table: str) -> DataFrame:
        return self.spark.read.format("delta").load(self.out.child(table).uri)

    def write(self, frames: dict[str, DataFrame], pending: Pending, stage: Folder) -> None:
        for table, frame in frames.items():
            writer = frame.write.format("delta").partitionBy("run_id")
            if self.has(table):
                _replacing(writer, pending.run_id).save(self.out.child(table).uri)
            else:
                writer.options(**_delta_properties(frame)).save(stage.child(table).uri)
                _delete_empty_folders(stage.child(f"{table}/_delta_log"))

    def written(self, table: str, run_id: str, stage: Folder) -> DataFrame:
        return Tables.written(self if self.has(table) else DeltaFolders(self.spark, stage), table, run_id, stage)


class DeltaCatalog(Catalog, Delta):
    """Delta tables in a catalog, which several OUTPUTs may share."""

    def write(self, frames: dict[str, DataFrame], pending: Pending, stage: Folder) -> None:
        for table, frame in frames.items():
            if self.has(table):
                _replacing(frame.write.format("delta"), pending.run_id).saveAsTable(self.name(table))
            else:
                self.create(table, frame, pending.attempt)


def _replacing(writer: DataFrameWriter, run_id: str) -> DataFrameWriter:
    """Write over any rows that an earlier attempt at the run left, and add new columns."""
    return writer.mode("overwrite").options(replaceWhere=_is_run(run_id), mergeSchema="true")


def _delete_empty_folders(log: Folder) -> None:
    """Delta makes them again when it needs them, and some S3-compatible stores cannot rename a table that has one."""
    for name in log.names():
        if not log.is_file(name) and not log.child(name).names():
            log.delete(name)


def _is_run(*run_ids: str) -> str:
    """A condition in SQL. In hexadecimal, no character of an id can mean anything to the parser."""
    return "run_id IN ({})".format(", ".join(f"CAST(X'{one.encode().hex()}' AS STRING)" for one in run_ids))


def _delta_properties(frame: DataFrame) -> dict[str, str]:
    """Delta's log quotes the extremes of the columns that it indexes, so it gets only the first, which holds ids.

    It stores some column names only with a feature that older readers lack, so ask for that only then.
    """
    needed = any(re.search(r"[ ,;{}()\n\t=]", name) for name in frame.columns)
    return {"delta.dataSkippingNumIndexedCols": "1", **({"delta.columnMapping.mode": "name"} if needed else {})}
