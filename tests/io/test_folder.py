import pickle

import pytest
from pyarrow import fs

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import ArrowFolder, HadoopFolder, open_folder
from ddmafs_spark.io.output import Output, open_run

AWKWARD = 'it\'s "50%20" [a]* {b,c}? #é'


@pytest.fixture(params=["local", "hadoop", "object store"])
def folder(request, tmp_path):
    if request.param == "hadoop":
        opened = open_folder(f"{request.getfixturevalue('mounted')}/{AWKWARD}", request.getfixturevalue("spark"))
        assert isinstance(opened, HadoopFolder)
        return opened
    if request.param == "local":
        return open_folder(str(tmp_path / AWKWARD), None)
    return ArrowFolder(f"store://{AWKWARD}", fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), AWKWARD)


def test_files_are_written_replaced_moved_and_deleted(folder, tmp_path):
    assert (folder.exists(), folder.names()) == (False, [])
    folder.write("a/b/data.gz", b"first")
    folder.write("a/b/data.gz", bytes(range(256)))
    assert (tmp_path / AWKWARD / "a/b/data.gz").read_bytes() == bytes(range(256))
    folder.move("a", "c/d")
    assert (folder.names(), folder.child("c/d/b").names()) == (["c"], ["data.gz"])
    assert folder.child("c").read("d/b/data.gz") == bytes(range(256))
    assert (folder.is_file("c"), folder.is_file("c/d/b/data.gz")) == (False, True)
    with pytest.raises(FileNotFoundError):
        folder.read("a/b/data.gz")
    folder.delete("missing")
    folder.delete()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_is_deleted_as_empty_only_if_it_is(folder):
    folder.write("full/file", b"kept")
    folder.write("empty/file", b"")
    folder.delete("empty/file")
    for name in "full", "empty", "missing", "":
        folder.delete_if_empty(name)
    assert (folder.names(), folder.read("full/file")) == (["full"], b"kept")


@pytest.mark.core
def test_runs_are_published_to_any_hadoop_path(spark, mounted):
    out = f"{mounted}/{AWKWARD}"
    for size, command in enumerate(["fit", "update"], 1):
        with Output(spark, OutputSettings(out=out, run_id=command)) as output:
            output.publish({"clusters": spark.range(size)}, {"model/words": command.encode()}, {"command": command})
    assert open_run(out, spark).frame("clusters").count() == 2
    assert open_run(f"{out}/history/fit", spark).table("clusters").to_pylist() == [{"id": 0, "run_id": "fit"}]


def test_a_hadoop_path_that_cannot_be_written_is_named(spark, mounted):
    outside = mounted.replace("/data", "/elsewhere")
    with pytest.raises(UserError, match="elsewhere cannot be written"), Output(spark, OutputSettings(out=outside)):
        pass


def test_a_relative_path_is_where_python_is(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = open_folder(f"12:00 {AWKWARD}", spark)
    folder.write("staged", b"x")
    assert (tmp_path / f"12:00 {AWKWARD}" / "staged").exists()
    # As an executor would get at it.
    assert open_folder(folder.uri, None).read("staged") == pickle.loads(pickle.dumps(folder)).read("staged") == b"x"


@pytest.mark.parametrize(
    ("path", "local"), [("dbfs:/Volumes/a/b/c", "/Volumes/a/b/c"), ("dbfs:/a", "/dbfs/a"), ("file:///a b/", "/a b")]
)
def test_mounted_paths_need_no_jvm(path, local):
    assert open_folder(path, None).path == local


def test_on_databricks_a_refused_path_points_to_volumes(spark, mounted, monkeypatch):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    with pytest.raises(OSError, match="external location, make a Volume"):
        open_folder(mounted.replace("/data", "/elsewhere"), spark).write("file", b"")


def test_an_unknown_scheme_is_named(spark):
    for session in (spark, None):
        with pytest.raises(UserError, match="nosuch:/out"):
            open_folder("nosuch:/out", session)
