"""A folder on any file system that Spark can write."""

from __future__ import annotations

import os
import posixpath
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs as arrow_fs

from ddmafs_spark.errors import UserError, without_credentials
from ddmafs_spark.io.connect import first_line, is_connect, is_spark_error

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PARTIAL_SUFFIX = ".partial"

SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")


class Folder(ABC):
    """A folder, which need not exist. Names are relative to it, may hold slashes, and are never patterns."""

    uri: str
    """What Spark is given to write here. `open_folder(uri, None)` opens the folder on an executor."""

    @property
    def pattern(self) -> str:
        """What Spark's file readers are given: they take a path for a glob. Delta's reader takes `uri`."""
        return as_pattern(self.uri)

    @property
    def public_uri(self) -> str:
        """What may be stored or shown of `uri`."""
        return without_credentials(self.uri)

    @property
    def local_path(self) -> str | None:
        """The path, if the folder is opened as one of this machine's. Other machines may have another by that name."""
        return None

    @property
    def identity(self) -> str:
        """The same for the usual spellings of one place."""
        return os.path.realpath(self.local_path) if self.local_path else re.sub("^s3a:", "s3:", self.public_uri)

    @abstractmethod
    def child(self, name: str) -> Folder:
        """The folder of that name inside this one."""

    @abstractmethod
    def exists(self, name: str = "") -> bool:
        """Whether a file or folder has that name."""

    @abstractmethod
    def is_file(self, name: str = "") -> bool:
        """Whether a file has that name."""

    @abstractmethod
    def names(self) -> list[str]:
        """The files and folders directly inside, sorted. A missing folder has none."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file's content. Raises FileNotFoundError."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all, making its parents."""

    @abstractmethod
    def delete(self, name: str = "") -> None:
        """Delete a file, or a folder with all that it holds. What is missing is no error."""

    @abstractmethod
    def delete_if_empty(self, name: str = "") -> None:
        """Delete a folder, unless it holds something, as it may if another process is writing there."""

    @abstractmethod
    def move(self, name: str, target: str) -> None:
        """Rename a file or folder to a name that is free, making its parents. An object store does it file by file."""


def is_remote(path: str) -> bool:
    """Whether a path has a scheme other than file:."""
    return bool(SCHEME.match(path)) and not path.startswith("file:")


def as_pattern(path: str) -> str:
    """The glob of Hadoop that matches this path alone."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


def open_folder(path: str, spark: SparkSession | None) -> Folder:
    """Open a path as `spark` would read it. With no JVM at hand, a path without a scheme is a local one."""
    path = os.path.expanduser(path)
    if path.startswith(("/Volumes/", "dbfs:/Volumes/")):
        return _local(path.removeprefix("dbfs:"), "")
    if spark is not None and not is_connect(spark):
        folder = HadoopFolder.at(path, spark)
        # Hadoop's local file system is slower, and leaves a checksum file beside each one that it writes.
        return open_folder(folder.uri, None) if folder.uri.startswith("file:") else folder
    scheme = SCHEME.match(path)
    if scheme is None:
        return _local(path, "")
    if scheme[1] == "file":
        return _local("/" + path.removeprefix("file:").lstrip("/"), "file:")
    if scheme[1] == "dbfs":
        return ArrowFolder(path.rstrip("/"), arrow_fs.LocalFileSystem(), _join("/dbfs", path[5:].strip("/")))
    return _remote(path.rstrip("/"))


def _local(path: str, scheme: str) -> Folder:
    path = os.path.abspath(path)
    return ArrowFolder(scheme + path, arrow_fs.LocalFileSystem(), path)


def _remote(uri: str) -> Folder:
    try:
        files, path = arrow_fs.FileSystem.from_uri(quote(re.sub("^s3a:", "s3:", uri), safe=":/@"))
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"{uri} cannot be opened without Spark's JVM ({error}). Use a Volume or a mounted path."
        ) from error
    return ArrowFolder(uri, files, path)


def _join(path: str, name: str) -> str:
    return posixpath.join(path, name) if name else path


def _partial(name: str) -> str:
    """A name beside `name` that Spark, pandas and DuckDB all skip."""
    return posixpath.join(posixpath.dirname(name), f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


@dataclass(frozen=True)
class ArrowFolder(Folder):
    """A folder reached through pyarrow. It can be pickled."""

    uri: str
    files: arrow_fs.FileSystem
    path: str

    @property
    def local_path(self) -> str | None:
        return self.path if self.files.type_name == "local" else None

    def child(self, name: str) -> Folder:
        return replace(self, uri=_join(self.uri, name), path=_join(self.path, name))

    def exists(self, name: str = "") -> bool:
        return self._type(name) != arrow_fs.FileType.NotFound

    def is_file(self, name: str = "") -> bool:
        return self._type(name) == arrow_fs.FileType.File

    def names(self) -> list[str]:
        inside = self.files.get_file_info(arrow_fs.FileSelector(self.path, allow_not_found=True))
        return sorted(one.base_name for one in inside)

    def read(self, name: str) -> bytes:
        with self.files.open_input_stream(_join(self.path, name), compression=None) as stream:
            return stream.read()

    def write(self, name: str, data: bytes) -> None:
        partial = _join(self.path, _partial(name))
        self.files.create_dir(posixpath.dirname(partial))
        with self.files.open_output_stream(partial, compression=None) as stream:
            stream.write(data)
        self.files.move(partial, _join(self.path, name))

    def delete(self, name: str = "") -> None:
        if self.is_file(name):
            with suppress(FileNotFoundError):  # Another process may be deleting it too.
                self.files.delete_file(_join(self.path, name))
        elif self.exists(name):
            self.files.delete_dir(_join(self.path, name))

    def delete_if_empty(self, name: str = "") -> None:
        if self.local_path:
            with suppress(OSError):
                os.rmdir(_join(self.path, name))
        elif not self.child(name).names():
            self.delete(name)

    def move(self, name: str, target: str) -> None:
        if self.files.type_name == "local" or self.is_file(name):
            self.files.create_dir(posixpath.dirname(_join(self.path, target)))
            self.files.move(_join(self.path, name), _join(self.path, target))
            return
        for inner in self.child(name).names():
            self.move(_join(name, inner), _join(target, inner))
        self.delete(name)

    def _type(self, name: str) -> arrow_fs.FileType:
        return self.files.get_file_info(_join(self.path, name)).type


@contextmanager
def _os_errors() -> Iterator[None]:
    """Raise the JVM's errors as pyarrow raises its own."""
    try:
        yield
    except Exception as error:
        if not is_spark_error(error):
            raise
        raise OSError(_with_advice(first_line(error))) from error


def _with_advice(cause: str) -> str:
    """Unity Catalog lends its credentials to Spark's readers and writers, but not to Hadoop's own calls."""
    if "DATABRICKS_RUNTIME_VERSION" not in os.environ:
        return cause
    return f"{cause}. If this is a Unity Catalog external location, make a Volume on it and give its /Volumes path"


@dataclass(frozen=True)
class HadoopFolder(Folder):
    """A folder reached through the driver's JVM, with the cluster's connectors and credentials."""

    uri: str
    files: Any
    jvm: Any

    @classmethod
    def at(cls, path: str, spark: SparkSession) -> HadoopFolder:
        """Resolve a path against the session's default file system."""
        jvm: Any = spark._jvm
        if ":" in path.split("/")[0] and not SCHEME.match(path):
            path = "./" + path  # Hadoop would take the start of `run-12:00` for a scheme.
        try:
            with _os_errors():
                place = jvm.org.apache.hadoop.fs.Path(path)
                files = place.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
                uri = files.makeQualified(place).toString()
        except OSError as error:
            raise UserError(f"Spark cannot open {path} ({error}). Check the path and its connector.") from error
        # Hadoop's working directory is the one in which the JVM started.
        if files.getScheme() == "file" and not SCHEME.match(path):
            return cls("file:" + os.path.abspath(path), files, jvm)
        return cls(uri, files, jvm)

    def child(self, name: str) -> Folder:
        return replace(self, uri=_join(self.uri, name))

    @_os_errors()
    def exists(self, name: str = "") -> bool:
        return self.files.exists(self._path(name))

    @_os_errors()
    def is_file(self, name: str = "") -> bool:
        return self.files.isFile(self._path(name))

    @_os_errors()
    def names(self) -> list[str]:
        inside = self.files.listStatus(self._path("")) if self.exists() else []
        return sorted(one.getPath().getName() for one in inside)

    @_os_errors()
    def read(self, name: str) -> bytes:
        if not self.exists(name):
            raise FileNotFoundError(_join(self.uri, name))
        stream = self.files.open(self._path(name))
        try:
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream))
        finally:
            stream.close()

    @_os_errors()
    def write(self, name: str, data: bytes) -> None:
        if self.uri.startswith("s3a:"):  # An object appears whole, and renaming it would copy it.
            self._create(name, data)
            return
        partial = _partial(name)
        self._create(partial, data)
        # Hadoop's rename does not replace, so for a moment there is no file. There is never half of one.
        self.delete(name)
        self.move(partial, name)

    @_os_errors()
    def delete(self, name: str = "") -> None:
        if not self.files.delete(self._path(name), True) and self.exists(name):
            raise OSError(f"Could not delete {_join(self.uri, name)}")

    def delete_if_empty(self, name: str = "") -> None:
        with suppress(OSError), _os_errors():
            self.files.delete(self._path(name), False)

    @_os_errors()
    def move(self, name: str, target: str) -> None:
        self.files.mkdirs(self._path(target).getParent())
        if not self.files.rename(self._path(name), self._path(target)):
            raise OSError(f"Could not rename {_join(self.uri, name)} to {_join(self.uri, target)}")

    def _create(self, name: str, data: bytes) -> None:
        stream = self.files.create(self._path(name))
        try:
            stream.write(data)
        except BaseException:
            if self.uri.startswith("s3a:"):
                stream.abort()  # Closing would publish what has been written so far.
            raise
        finally:
            stream.close()

    def _path(self, name: str) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(_join(self.uri, name))
