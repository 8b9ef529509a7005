"""The command, the local API and the Estimator behind one interface. Texts go in, and tables come out, as pandas."""

import json
import uuid

import pandas as pd

import ddmafs_spark
from ddmafs_spark.cli import main

_FLAGS = {"coarsen": "themes", "at_level": "level"}


class Front:
    def __init__(self, folder, model=None, **always):
        self.folder, self.model, self.always = folder, model, always

    def holding(self, model):
        return type(self)(self.folder, model, **self.always)

    def new_path(self, suffix=""):
        return self.folder / f"{uuid.uuid4().hex}{suffix}"

    def file_of(self, frame):
        frame.to_parquet(path := self.new_path(".parquet"))
        return path


class Command(Front):
    def fit(self, short, long=None, model=None, **settings):
        return self._run("fit", short=short, long=long, model=model and model.model, **settings, **self.always)

    def update(self, short, **settings):
        return self._run("update", short=short, model=self.model, **settings, **self.always)

    def clusters_of(self, short):
        rows = self._run("assign", short=short, model=self.model, **self.always).table("assignments")
        return _ids(rows.set_index("id").cluster[short.id])

    def edit(self, method, *arguments):
        listed = arguments[0] if isinstance(arguments[0], list) else None
        value = ",".join(map(str, listed)) if listed else "=".join(map(str, arguments))
        return self._run("edit", model=self.model, **{_FLAGS.get(method, method): value})

    def export(self, path):
        main(["export", str(self.model), f"--to={path}"])

    def table(self, name):
        return pd.read_parquet(self.model / name).drop(columns="run_id")

    @property
    def record(self):
        return json.loads((self.model / "run.json").read_text())

    def saved(self):
        return self.model

    def load(self, path):
        return self.holding(path)

    def _run(self, command, **flags):
        out = self.new_path()
        flags = {name: self.file_of(one) if isinstance(one, pd.DataFrame) else one for name, one in flags.items()}
        typed = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value is not None]
        try:
            main([command, f"--out={out}", *typed])
        except SystemExit as stopped:
            assert stopped.code == 2  # noqa: PT017
            raise stopped.__context__ from None
        return self.holding(out)


class Python(Front):
    def fit(self, short, long=None, model=None, **settings):
        return self.holding(ddmafs_spark.fit(short, long, model=model and model.model, **settings))

    def update(self, short, **settings):
        return self.holding(self.model.update(short, **settings))

    def clusters_of(self, short):
        return [one.cluster for one in self.model.assign(short.text)]

    def edit(self, method, *arguments):
        return self.holding(getattr(self.model, method)(*arguments))

    def export(self, path):
        self.model.export(path)

    def table(self, name):
        return self.model.table(name)

    @property
    def record(self):
        return self.model.summary.record

    def saved(self):
        self.model.save(path := self.new_path())
        return path

    def load(self, path):
        return self.holding(ddmafs_spark.load_model(path))


class Estimator(Python):
    def fit(self, short, long=None, model=None, **settings):
        estimator = ddmafs_spark.DDMAfs(idCol="id", **_params(settings))
        return self.holding(estimator.fit(self.frame(short), long=self.frame(long), model=model and model.model))

    def update(self, short, **settings):
        return self.holding(self.model.update(self.frame(short), **_params(settings)))

    def clusters_of(self, short):
        rows = self.model.transform(self.frame(short)).select("id", "cluster").toPandas()
        return _ids(rows.set_index("id").cluster[short.id])

    def table(self, name):
        return self.model.table(name).toPandas()

    def load(self, path):
        return self.holding(ddmafs_spark.DDMAfsModel.load(path))

    def frame(self, rows):
        return None if rows is None else self.always["spark"].read.parquet(str(self.file_of(rows)))


def spelt(front, setting):
    """A setting as the front's messages must name it."""
    if isinstance(front, Command):
        return "--" + setting.replace("_", "-")
    return next(iter(_params({setting: 0}))) if isinstance(front, Estimator) else setting


def _params(settings):
    from ddmafs_spark.ml.params import camel

    return {camel(name): value for name, value in settings.items()}


def _ids(clusters):
    return [None if pd.isna(one) else int(one) for one in clusters]
