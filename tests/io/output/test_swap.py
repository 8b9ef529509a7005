"""A kill is a file system that stops answering: no clean-up code gets to change anything after it."""

import itertools
import shutil
from pathlib import Path

import pytest

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import ArrowFolder
from ddmafs_spark.io.output import Output, open_run


class Killed(BaseException):
    pass


def break_file_system(patch, after, for_good, object_store):
    """Let `after` changes through. An object store moves by copy and delete, and deletes file by file."""
    steps = itertools.count()
    write, move, delete = ArrowFolder.write, ArrowFolder.move, ArrowFolder.delete

    def step(change, folder, *arguments):
        number = next(steps)
        if number == after or (for_good and number > after):
            raise Killed
        change(folder, *arguments)

    def files(folder, name):
        found = [Path(folder.path, name), *sorted(Path(folder.path, name).rglob("*"))]
        return [str(path.relative_to(folder.path)) for path in found if path.is_file()]

    def slow_delete(folder, name=""):
        for file in files(folder, name) if object_store else ():
            step(delete, folder, file)
        if folder.exists(name):
            step(delete, folder, name)

    def slow_move(folder, name, target):
        for file in files(folder, name):
            step(write, folder, target + file.removeprefix(name), folder.read(file))
            step(delete, folder, file)
        delete(folder, name)

    patch.setattr(ArrowFolder, "write", lambda *arguments: step(write, *arguments))
    patch.setattr(ArrowFolder, "move", slow_move if object_store else lambda *arguments: step(move, *arguments))
    patch.setattr(ArrowFolder, "delete", slow_delete)


def survives(action, after, for_good=True, object_store=False):
    with pytest.MonkeyPatch.context() as patch:
        break_file_system(patch, after, for_good, object_store)
        try:
            action()
        except Killed:
            return False
    return True


def whole_run(out):
    """The id of the run that a reader gets, once every part has been seen to be that run's."""
    run = open_run(str(out), None)
    run_id = run.record["run_id"]
    assert {run.read(name) for name in ("report.html", "model/model.json", "model/words")} == {run_id.encode()}
    for table in run.layout.tables:
        assert run.table(table)["made_by"].to_pylist() == [run_id] * 2
    return run_id


def reopen(out):
    with Output(None, OutputSettings(out=str(out))):
        pass


@pytest.mark.parametrize("object_store", [False, True])
@pytest.mark.parametrize("for_good", [True, False], ids=["killed", "failed"])
def test_a_stop_at_any_step_leaves_one_whole_run(tmp_path, publish, snapshot, for_good, object_store):
    start, out, seen = tmp_path / "start", tmp_path / "out", set()
    publish(start, "old", tables=["assignments", "clusters", "volume"])

    def update():
        publish(out, "new", command="update", tables=["assignments", "clusters", "themes"])

    shutil.copytree(start, out)
    update()
    unbroken = snapshot(out)
    for after in itertools.count():
        shutil.rmtree(out)
        shutil.copytree(start, out)
        if survives(update, after, for_good, object_store):
            break
        run_id = whole_run(out)
        seen.add((run_id, (out / "run.json").exists()))
        if run_id == "old" and not for_good:
            assert snapshot(out) == snapshot(start)
        reopen(out)
        assert snapshot(out) == (snapshot(start) if run_id == "old" else unbroken)
        update()
        assert snapshot(out) == unbroken
    assert whole_run(out / "history" / "old") == "old"
    assert seen == {("old", True), ("new", True)} | ({("old", False)} if for_good else set())


def test_recovery_may_itself_be_killed(tmp_path, publish, snapshot):
    start, killed, out = tmp_path / "start", tmp_path / "killed", tmp_path / "out"
    publish(start, "old")
    for after in itertools.count():
        shutil.copytree(start, killed)
        assert not survives(lambda: publish(killed, "new"), after)
        if (killed / "_ddmafs" / "arriving.json").exists() and (killed / "model").exists():
            break
        shutil.rmtree(killed)
    for after in itertools.count():
        shutil.copytree(killed, out)
        if survives(lambda: reopen(out), after, object_store=True):
            break
        assert whole_run(out) == "old"
        reopen(out)
        assert snapshot(out) == snapshot(start)
        shutil.rmtree(out)
    assert after > 10


def test_a_killed_first_run_is_no_run_and_blocks_no_retry(tmp_path, publish):
    for after in itertools.count():
        out = tmp_path / str(after)
        if survives(lambda out=out: publish(out, "first"), after):
            break
        if not (out / "run.json").exists():
            with pytest.raises(UserError):
                open_run(str(out), None)
        publish(out, "first")
        assert whole_run(out) == "first"
    assert after > 10
