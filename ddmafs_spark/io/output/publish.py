"""Publishing a run: all of it or none."""

from __future__ import annotations

import json
import logging
import re
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING

import pyarrow as pa

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io import tracking
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.io.output import history
from ddmafs_spark.io.output.layout import (
    ASSIGNMENTS,
    LEASES,
    MODEL,
    PENDING,
    PRIVATE,
    RECORD,
    STAGED,
    WORK,
    Layout,
    Origin,
    Record,
    n_rows_of,
    read_record,
    to_json,
)
from ddmafs_spark.io.output.lease import Lease
from ddmafs_spark.io.output.parquet import Table, count_written, with_run_id, write_parquet
from ddmafs_spark.io.output.swap import locate, recover, swap
from ddmafs_spark.io.output.tables import RUNS, Pending, Tables, open_tables, require_delta
from ddmafs_spark.io.shared import require_shared

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

# A run's files by their names. One that is still being made is waited for once the Parquet folders are written.
Files = Mapping[str, bytes | Future[bytes]]

# What a file manager leaves in a folder that its owner takes for empty.
_DESKTOP_FILES = {".DS_Store", "Thumbs.db"}
# As Python, Arrow and the JVM all quote it.
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large")


class Output:
    """OUTPUT, for one run. Making it checks the folder, and changes nothing.

    Use it in a `with` block around the whole run, the reading of its model included. Entering shuts other runs out,
    and undoes what a killed run left half done. Leaving on a `UserError` takes back what it put in the work folder.

    Args:
        has_model: false for a run that saves no model.
        origin: the run from which the model to be saved grew, if it was read before this block. Once the run is
            published, the attribute `origin` names that.
    """

    def __init__(
        self, spark: SparkSession | None, settings: OutputSettings, has_model: bool = True, origin: Origin | None = None
    ) -> None:
        if not settings.out:
            raise UserError("--out is missing. Name a folder for the results.")
        self.spark, self._settings, self.origin = spark, settings, origin
        self.folder = open_folder(settings.out, spark)
        self.run_id = settings.run_id or f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        self._lease = Lease(self.folder, self.run_id)
        self._last: Record | None = None
        with self._access_errors():
            self._existed, self._had_work = self.folder.exists(), True
            self._check_folder(has_model)
        if settings.mlflow_experiment:
            tracking.require_mlflow(settings.mlflow_experiment)
        if settings.format == "delta":
            require_delta(self._session(), self.folder.child(f"{PRIVATE}/no-table"))
        if self._has_tables:
            with self.table_errors():
                self._tables().check([ASSIGNMENTS, "clusters", *self._own_tables])

    def __enter__(self) -> Output:
        with self._access_errors():
            self._lease.acquire()
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._had_work = self.folder.exists(WORK)
            with self.table_errors():
                self._recover()
            self._last = read_record(self.folder)
            self._check_origin()
            if self._has_tables:
                self.require_shared()
            on_failure.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lease.stop()
        try:
            if self._lease.is_held():
                if isinstance(error, UserError) and not self._had_work:
                    self.folder.delete(WORK)
                self._release()
        except OSError as failure:  # The run's own outcome stands, and the next run tidies up.
            log.warning("%s could not be tidied: %s", self.folder.child(PRIVATE).uri, failure)
        if isinstance(error, Exception) and not isinstance(error, UserError) and (full := _NO_ROOM.search(str(error))):
            raise UserError(
                f"A disk is full ({full[0]}). The last whole run in {self._settings.out} is as it was. "
                "Make room there and in --work-dir, and run this again."
            ) from error

    def require_shared(self) -> None:
        """Refuse an OUTPUT that the executors do not share. Call it before Spark is given work that ends there."""
        require_shared(self._session(), self.work_folder(), f"--out {self._settings.out}")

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
            if self._settings.out_tables and found[0] != self.folder.public_uri:
                raise UserError(
                    f"{self._settings.out_tables} has a run {self.run_id} already, from --out {found[0]}. "
                    "Choose another --run-id."
                )
            return found[1]
        # To fit again does no harm, but to update again would count the same rows twice.
        return next((kept for kept in history.named(self.folder, self.run_id) if kept.get("command") != "fit"), None)

    def publish(self, tables: Mapping[str, Table], files: Files, record: Record, n_rows: int | None = None) -> Record:
        """Write the run, and return its record as stored. A run that is published already is left as it is.

        `n_rows` is the number of rows that were read, and so of assignments. By default, the record's `rows` tell.
        """
        self._check_lease()
        if done := self.finished():
            return done
        layout = self._layout(list(tables), files)
        self._check_folder(MODEL in layout.entries and record.get("command") != "assign")
        self._check_names(layout)
        record = {**record, "run_id": self.run_id, "outputs": asdict(layout)}
        if n_rows is None and "rows" in record:
            n_rows = n_rows_of(record)
        try:
            self._write(tables, files, record, n_rows)
        finally:
            if self._lease.is_held():
                self._recover()
        self._last, self.origin = record, Origin.of(self.folder, record)
        if self._settings.mlflow_experiment:
            tracking.log_run(self._settings.mlflow_experiment, record, _made(files))
        return record

    @property
    def _has_tables(self) -> bool:
        """Whether the tables are anything other than Parquet folders."""
        return self._settings.format == "delta" or self._settings.out_tables is not None

    @property
    def _own_tables(self) -> list[str]:
        return [RUNS] if self._settings.format == "delta" else []

    def _session(self) -> SparkSession:
        if self.spark is None:
            raise UserError(
                f"The last run in {self._settings.out} wrote to Delta or a catalog, which only Spark can change. "
                "Use the command, and give it that run's --format and --out-tables if it takes them."
            )
        return self.spark

    def _tables(self) -> Tables:
        return open_tables(self._session(), self.folder, self._settings.format, self._settings.out_tables)

    def _layout(self, tables: list[str], files: Files) -> Layout:
        last, settings = Layout.of(self._last), self._settings
        entries = {name.split("/")[0] for name in files}.union(tables if settings.format == "parquet" else ())
        in_place = settings.format == "delta" and settings.out_tables is None
        shared = {*last.shared, *tables, RUNS} if in_place else set()
        layout = Layout(
            settings.format, settings.out_tables, tables, sorted(entries), sorted(shared), last.sequence + 1
        )
        return replace(layout, models=history.models_after(self.folder, self._last))

    def _check_folder(self, has_model: bool) -> None:
        out, settings = self._settings.out, self._settings
        if self.folder.is_file():
            raise UserError(f"--out {out} is a file. Name a new or empty folder.")
        names = set(self.folder.names()) - _DESKTOP_FILES  # First, since another run may be publishing.
        record, _ = locate(self.folder)
        last = Layout.of(record)
        if record is None and names and (PRIVATE not in names or RECORD in names):
            raise UserError(f"--out {out} holds files that ddmafs did not write. Name a new or empty folder.")
        if last.archived:
            raise UserError(f"--out {out} is an earlier model, kept in a history. Name another folder.")
        for name in self.folder.child(ASSIGNMENTS).names() if ASSIGNMENTS in last.entries else ():
            if not name.startswith(("part-", "_", ".")) and name not in _DESKTOP_FILES:
                raise UserError(f"{out}/{ASSIGNMENTS} holds {name}, and a run replaces that folder. Move the file out.")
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

    def _check_origin(self) -> None:
        was, now = self.origin, Origin.of(self.folder, self._last) if self._last else None
        if was and now and was.place == now.place and was != now:
            raise UserError(
                f"This model grew out of run {was.run_id} in {self._settings.out}, which run {now.run_id} has since "
                "replaced. Saving would undo that run. Load the model again and repeat the change, or save elsewhere."
            )

    def _check_lease(self) -> None:
        if not self._lease.is_held() or Layout.of(read_record(self.folder)).sequence != Layout.of(self._last).sequence:
            raise UserError(
                f"Another run has written to {self._settings.out} since this one began, which is therefore not "
                "published. Run it again."
            )

    def _check_rows(self, written: int, n_rows: int) -> None:
        if written != n_rows:
            raise UserError(
                f"{n_rows:,} rows were read, but {written:,} reached {self._settings.out}, so nothing is published. "
                "Check that the driver and every executor see the same --out and --work-dir, and that the input "
                "does not change during the run."
            )

    def _write(self, tables: Mapping[str, Table], files: Files, record: Record, n_rows: int | None) -> None:
        attempt = uuid.uuid4().hex
        scratch, n_rows = self.folder.child(f"{STAGED}/{attempt}"), n_rows if ASSIGNMENTS in tables else None
        tables = {name: with_run_id(table, self.run_id) for name, table in tables.items()}
        if self._settings.format == "parquet":
            for name, table in tables.items():
                write_parquet(table, scratch.child(f"run/{name}"))
            if n_rows is not None:
                self._check_rows(count_written(tables[ASSIGNMENTS], scratch.child(f"run/{ASSIGNMENTS}")), n_rows)
        for name, data in _made(files).items():
            scratch.write(f"run/{name}", data)
        # Readers see these tables before the swap, so they come after all else that can fail.
        if self._has_tables:
            with self.table_errors():
                self._write_tables(tables, record, n_rows, attempt)
        self._check_lease()
        swap(self.folder, f"{STAGED}/{attempt}/run", record)

    def _write_tables(self, tables: Mapping[str, Table], record: Record, n_rows: int | None, attempt: str) -> None:
        settings, last, target = self._settings, Layout.of(self._last), self._tables()
        names, scratch = [*tables, *self._own_tables], self.folder.child(f"{STAGED}/{attempt}")
        target.check(names)
        dropped = [name for name in last.tables if name not in names and last.schema == settings.out_tables]
        pending = Pending(self.run_id, attempt, settings.format, settings.out_tables, names, dropped)
        stage = scratch.child("run")
        if settings.format == "parquet":
            frames = {name: self._session().read.parquet(stage.child(name).pattern) for name in tables}
        else:
            frames = {name: self._frame(table, scratch.child(f"arrow/{name}")) for name, table in tables.items()}
        self._check_lease()
        self.folder.write(PENDING, to_json(asdict(pending)))
        target.write(frames, pending, stage)
        if n_rows is not None:
            self._check_rows(target.written(ASSIGNMENTS, self.run_id, stage).count(), n_rows)
        if self._own_tables:
            target.write({RUNS: self._frame(self._runs_row(record), scratch.child(f"arrow/{RUNS}"))}, pending, stage)

    def _runs_row(self, record: Record) -> Table:
        place, stored = self.folder.public_uri, to_json(record).decode()
        row = {"command": str(record.get("command")), "output": place, "record": stored}
        return with_run_id(pa.Table.from_pylist([{**row, "finished": datetime.now(timezone.utc)}]), self.run_id)

    def _frame(self, table: Table, folder: Folder) -> DataFrame:
        """Hand a table to Spark by way of a file, which works on every version and has no limit of size."""
        if not isinstance(table, pa.Table):
            return table
        write_parquet(table, folder)
        return self._session().read.parquet(folder.pattern)

    def _recover(self) -> None:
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
        """Give up the lease, and remove the private folder, and an OUTPUT that this run made, if they are empty."""
        self.folder.delete_if_empty(WORK)
        self._lease.release()
        # From here on, another run may be writing to these folders.
        if self.folder.exists(RECORD) or self.folder.names() == [PRIVATE]:
            self.folder.delete_if_empty(LEASES)
            self.folder.delete_if_empty(PRIVATE)
        if not self._existed:
            self.folder.delete_if_empty()

    @contextmanager
    def _access_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"--out {self._settings.out} cannot be written ({error}). Choose another.") from error

    @contextmanager
    def table_errors(self) -> Iterator[None]:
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


def _made(files: Files) -> dict[str, bytes]:
    return {name: data.result() if isinstance(data, Future) else data for name, data in files.items()}
