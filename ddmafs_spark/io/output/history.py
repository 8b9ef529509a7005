"""OUTPUT/history: what is kept of a run whose model has been replaced."""

from dataclasses import asdict, replace

from ddmafs_spark.config.output import folder_name
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.io.output.layout import ASSIGNMENTS, HISTORY, MODEL, RECORD, Layout, Record, read_record, to_json

# More models allow a longer way back, and take more storage.
MODELS_KEPT = 10


def place_for(out: Folder, record: Record) -> str:
    """The run's folder in OUTPUT. An id that was used before gets the run's number too."""
    place, sequence = f"{HISTORY}/{folder_name(record['run_id'])}", Layout.of(record).sequence
    namesake = read_record(out.child(place))
    return f"{place}@{sequence}" if namesake and Layout.of(namesake).sequence != sequence else place


def named(out: Folder, run_id: str) -> list[Record]:
    """The records of the runs with this id."""
    history = out.child(HISTORY)
    names = [name for name in history.names() if name.partition("@")[0] == folder_name(run_id)]
    return [record for name in names if (record := read_record(history.child(name)))]


def archived(old: Record, new: Record) -> Record:
    """The record of what is kept of `old` when `new` replaces it.

    That is all of it, unless `new` has assignments that supersede its own: the same rows again, or a second fit's.
    """
    is_superseded = ASSIGNMENTS in Layout.of(new).tables and (
        _has_same_rows(old, new) or old.get("command") == new.get("command") == "fit"
    )
    return _with_only(old, [name for name in Layout.of(old).entries if name != ASSIGNMENTS or not is_superseded])


def _has_same_rows(old: Record, new: Record) -> bool:
    """An edit, or a model that is saved again, keeps the record of the work that labelled its rows."""
    return "inputs" in old and all(old.get(name) == new.get(name) for name in ("inputs", "timings"))


def prune(out: Folder) -> None:
    """Delete all but the latest models. Assignments stay, since nothing else holds those batches' labels."""
    history = out.child(HISTORY)
    records = {name: record for name in history.names() if (record := read_record(history.child(name)))}
    layouts = {name: Layout.of(record) for name, record in records.items()}
    models = [name for name, layout in layouts.items() if layout.archived and MODEL in layout.entries]
    for name in sorted(models, key=lambda name: layouts[name].sequence)[:-MODELS_KEPT]:
        for entry in set(layouts[name].entries) - {ASSIGNMENTS}:
            history.delete(f"{name}/{entry}")
        if ASSIGNMENTS in layouts[name].entries:
            history.write(f"{name}/{RECORD}", to_json(_with_only(records[name], [ASSIGNMENTS])))
        else:
            history.delete(name)


def _with_only(record: Record, entries: list[str]) -> Record:
    layout = Layout.of(record)
    tables = [name for name in layout.tables if name in entries or layout.format == "delta"]
    return {**record, "outputs": asdict(replace(layout, tables=tables, entries=entries, archived=True))}
