"""Publishing a run: all of it or none."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timezone
from typing import TYPE_CHECKING

import pyarrow as pa

from ddmafs_spark.config.output import OutputSettings, folder_name
from ddmafs_spark.errors import UserError
from ddmafs_spark.io import tracking
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.io.output.layout import (
    CLAIM,
    HISTORY,
    MODEL,
    PENDING,
    PRIVATE,
    RECORD,
    STAGED,
    WORK,
    Layout,
    Record,
    read_record,
    to_json,
)
from ddmafs_spark.io.output.parquet import Table, with_run_id, write_parquet
from ddmafs_spark.io.output.swap import locate, recover, swap
from ddmafs_spark.io.output.tables import RUNS, Pending, Tables, open_tables, require_delta

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# What a file manager leaves in a folder that its owner takes for empty.
_DESKTOP_FILES = {".DS_Store", "Thumbs.db"}


class Output:
    """OUTPUT, for one run. Making it checks the folder, and undoes what a killed run left half done.

    Use it in a `with` block around the whole run: entering shows that the folder can be written, and leaving on a
    `UserError` takes back what the run put in the work folder. `has_model` is false for a run that saves no model.
    """

    def __init__(self, spark: SparkSession | None, settings: OutputSettings, has_model: bool = True) -> None:
        if not settings.out:
            raise UserError("--out is missing. Name a folder for the results.")
        if settings.mlflow_experiment:
            tracking.require_mlflow()
        self._spark, self._settings = spark, settings
        self.folder = open_folder(settings.out, spark)
        self.run_id = settings.run_id or f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        with self._access_errors():
            self._existed, self._had_work = self.folder.exists(), self.folder.exists(WORK)
            self._check_folder(has_model)
        if settings.format == "delta":
            require_delta(self._session(), self.folder.child(f"{PRIVATE}/no-table"))
        with self._table_errors():
            if self._has_tables:
                self._tables().check(["assignments", "clusters", *self._own_tables])
            self._recover()

    def __enter__(self) -> Output:
        with self._access_errors():
            self.folder.write(CLAIM, b"")
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, UserError) and not self._had_work:
            self.folder.delete(WORK)
        self._release()

    def work_folder(self) -> Folder:
        """The default place for checkpoints and staged data. Publishing never touches it."""
        return self.folder.child(WORK)

    def finished(self) -> Record | None:
        """The record of the run with this id, if it is published already."""
        if (last := read_record(self.folder)) and last["run_id"] == self.run_id:
            return last
        if self._settings.run_id is None:
            return None
        if self._has_tables and (found := self._tables().finished(self.run_id)):
            if self._settings.out_tables and found[0] != self.folder.uri:
                raise UserError(
                    f"{self._settings.out_tables} has a run {self.run_id} already, from --out {found[0]}. "
                    "Choose another --run-id."
                )
            return found[1]
        # To fit again does no harm, but to update again would count the same rows twice.
        kept = read_record(self.folder.child(f"{HISTORY}/{folder_name(self.run_id)}"))
        return kept if kept and kept.get("command") != "fit" else None

    def publish(self, tables: Mapping[str, Table], files: Mapping[str, bytes], record: Record) -> Record:
        """Write the run, and return its record as stored. A run that is published already is left as it is."""
        if done := self.finished():
            return done
        layout = self._layout(list(tables), files)
        self._check_folder(MODEL in layout.entries and record.get("command") != "assign")
        self._check_names(layout)
        record = {**record, "run_id": self.run_id, "outputs": asdict(layout)}
        try:
            self._write(tables, files, record)
        finally:
            self._recover()
            self._release()
        if self._settings.mlflow_experiment:
            tracking.log_run(self._settings.mlflow_experiment, record, files)
        return record

    @property
    def _has_tables(self) -> bool:
        """Whether the tables are anything other than Parquet folders."""
        return self._settings.format == "delta" or self._settings.out_tables is not None

    @property
    def _own_tables(self) -> list[str]:
        return [RUNS] if self._settings.format == "delta" else []

    def _session(self) -> SparkSession:
        if self._spark is None:
            raise ValueError("Delta and catalog tables need a Spark session.")
        return self._spark

    def _tables(self) -> Tables:
        return open_tables(self._session(), self.folder, self._settings.format, self._settings.out_tables)

    def _layout(self, tables: list[str], files: Mapping[str, bytes]) -> Layout:
        last, settings = Layout.of(read_record(self.folder)), self._settings
        entries = {name.split("/")[0] for name in files}.union(() if self._has_tables else tables)
        in_place = settings.format == "delta" and settings.out_tables is None
        shared = {*last.shared, *tables, RUNS} if in_place else set()
        return Layout(settings.format, settings.out_tables, tables, sorted(entries), sorted(shared), last.sequence + 1)

    def _check_folder(self, has_model: bool) -> None:
        out, settings = self._settings.out, self._settings
        if self.folder.is_file():
            raise UserError(f"--out {out} is a file. Name a new or empty folder.")
        record, _ = locate(self.folder)
        names, last = set(self.folder.names()) - _DESKTOP_FILES, Layout.of(record)
        if record is None and names and (PRIVATE not in names or RECORD in names):
            raise UserError(f"--out {out} holds files that ddmafs did not write. Name a new or empty folder.")
        if last.archived:
            raise UserError(f"--out {out} is an earlier model, kept in a history. Name another folder.")
        if MODEL in last.entries and not has_model:
            raise UserError(f"--out {out} holds a model, which this run would remove. Name another folder.")
        if last.shared and (settings.format != "delta" or settings.out_tables):
            raise UserError(f"--out {out} holds Delta tables. Pass --format delta alone, or name another folder.")

    def _check_names(self, layout: Layout) -> None:
        last = Layout.of(read_record(self.folder))
        for name in sorted({*layout.entries, *layout.shared} - {*last.entries, *last.shared}):
            if self.folder.exists(name):
                raise UserError(
                    f"--out {self._settings.out} holds a {name} that ddmafs did not write. "
                    "Move it away, or name another folder."
                )

    def _write(self, tables: Mapping[str, Table], files: Mapping[str, bytes], record: Record) -> None:
        attempt, stored = uuid.uuid4().hex, to_json(record).decode()
        scratch = self.folder.child(f"{STAGED}/{attempt}")
        scratch.write("started", b"")
        for name, data in files.items():
            scratch.write(f"run/{name}", data)
        if self._own_tables:
            row = {"command": str(record.get("command")), "output": self.folder.uri, "record": stored}
            tables = {**tables, RUNS: pa.Table.from_pylist([{**row, "finished": datetime.now(timezone.utc)}])}
        tables = {name: with_run_id(table, self.run_id) for name, table in tables.items()}
        if self._has_tables:
            with self._table_errors():
                self._write_tables(tables, attempt, scratch)
        else:
            for name, table in tables.items():
                write_parquet(table, scratch.child(f"run/{name}"))
        # Another run's recovery deletes what is staged, perhaps while Spark was still adding to it.
        if not scratch.exists("started"):
            raise UserError(f"Another run is writing to --out {self._settings.out}. Run one at a time.")
        swap(self.folder, f"{STAGED}/{attempt}/run", record)

    def _write_tables(self, tables: Mapping[str, Table], attempt: str, scratch: Folder) -> None:
        settings, last, target = self._settings, Layout.of(read_record(self.folder)), self._tables()
        target.check(list(tables))
        dropped = [name for name in last.tables if name not in tables and last.schema == settings.out_tables]
        pending = Pending(self.run_id, attempt, settings.format, settings.out_tables, list(tables), dropped)
        frames = {name: self._frame(table, scratch.child(f"arrow/{name}")) for name, table in tables.items()}
        self.folder.write(PENDING, to_json(asdict(pending)))
        target.write(frames, pending, scratch.child("run"))

    def _frame(self, table: Table, folder: Folder) -> DataFrame:
        """Hand a table to Spark by way of a file, which works on every version and has no limit of size."""
        if not isinstance(table, pa.Table):
            return table
        write_parquet(table, folder)
        return self._session().read.parquet(folder.pattern)

    def _recover(self) -> None:
        if not self.folder.exists(PRIVATE):
            return
        recover(self.folder)
        if self.folder.exists(PENDING):
            pending, last = Pending(**json.loads(self.folder.read(PENDING))), read_record(self.folder)
            committed = last is not None and last["run_id"] == pending.run_id
            # Delta folders that no run has committed were only ever staged.
            if pending.schema or Layout.of(last).shared:
                open_tables(self._session(), self.folder, pending.format, pending.schema).settle(pending, committed)
            self.folder.delete(PENDING)
        self.folder.delete(STAGED)

    def _release(self) -> None:
        """Remove the private folder if it holds nothing, and likewise an OUTPUT that this run made."""
        if not self.work_folder().names():
            self.folder.delete(WORK)
        only_claim = set(self.folder.child(PRIVATE).names()) <= {"claim"}
        if only_claim and (self.folder.exists(RECORD) or self.folder.names() == [PRIVATE]):
            self.folder.delete(PRIVATE)
        if not self._existed and not self.folder.names():
            self.folder.delete()

    @contextmanager
    def _access_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"--out {self._settings.out} cannot be written ({error}). Choose another.") from error

    @contextmanager
    def _table_errors(self) -> Iterator[None]:
        """Report what a catalog or Delta refuses, such as a missing right or a changed column type, as bad input."""
        if not self._has_tables:
            yield
            return
        from pyspark.errors import AnalysisException

        try:
            yield
        except AnalysisException as error:
            place, cause = self._settings.out_tables or self._settings.out, str(error).strip().splitlines()[0]
            raise UserError(f"Spark refuses the tables in {place}: {cause} Mend that, or write elsewhere.") from error
