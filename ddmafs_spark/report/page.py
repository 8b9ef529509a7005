"""A run's tables as one web page that needs no network."""

import base64
import functools
import gzip
import html
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup

from ddmafs_spark.report import charts, findings, wording
from ddmafs_spark.report.contents import Contents, Row
from ddmafs_spark.report.convergence import verdict

MOST_BYTES = 4_900_000
TABLES = "clusters", "themes", "volume", "vocabulary", "trace"

# Clusters that are listed, the largest first. More would leave too little room for each.
_MOST_LISTED = 1000
# Examples of each length for a cluster, and characters of an example. A cluster gets the first that it has room for.
_DETAILS = (5, 500), (3, 200), (2, 140), (1, 100), (0, 0)
# The largest twentieth of the clusters are read most, and may take this many shares of the room each.
_FAVOUR = 3
_PLOTLY_JS = "plotly/package_data/plotly.min.js"
# Half the time of gzip's usual level, for 4% more bytes.
_COMPRESSION = 4


def render(tables: Mapping[str, pa.Table], record: dict[str, Any]) -> str:
    """Write the page, in under 5 MB. Of `TABLES`, only clusters and themes must be there."""
    contents = Contents.of(tables, record)
    listed = contents.clusters[:_MOST_LISTED]
    page = functools.partial(
        _templates().get_template("page.html").render,
        contents=contents,
        headline=findings.headline(contents),
        findings=findings.findings(contents),
        warnings=findings.warnings(contents),
        verdict=verdict(contents.trace),
        library=_library(),
        chart_data=_packed(charts.chart_data(contents, listed).encode()),
    )
    room = MOST_BYTES - len(page(entries=[]).encode())
    return page(entries=list(_entries(contents, listed, room)))


def _entries(contents: Contents, listed: Sequence[Row], room: int) -> Iterator[Markup]:
    """The list's entries, in `room` bytes. Each may take its share of what is left."""
    entry = _templates().get_template("entry.html").module.entry  # type: ignore[attr-defined]
    for position, row in enumerate(listed):
        share = room / (len(listed) - position) * (_FAVOUR if position < len(listed) / 20 else 1)
        for n_examples, n_characters in _DETAILS:
            text = entry(contents, row, n_examples, n_characters)
            if (size := len(text.encode())) <= share:
                break
        if size > room:
            return
        room -= size
        yield text


def inline(page: str, height: int = 900) -> str:
    """Wrap a page for a notebook's cell, in a frame that keeps its styles and scripts apart from the notebook's."""
    return (
        f'<iframe title="Cluster report" sandbox="allow-scripts" style="width:100%;height:{height}px;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


@functools.cache
def _library() -> Markup:
    """plotly.js, which as plain text would take the page's whole allowance."""
    return _packed(Path(str(metadata.distribution("plotly").locate_file(_PLOTLY_JS))).read_bytes())


def _packed(data: bytes) -> Markup:
    """Bytes for the browser to unpack, in letters that mean nothing to HTML."""
    return Markup(base64.b64encode(gzip.compress(data, _COMPRESSION, mtime=0)).decode())


@functools.cache
def _templates() -> jinja2.Environment:
    folder = resources.files(__package__) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = wording.number, wording.counted, wording.percent, wording.clipped, wording.plain
    environment.filters.update({function.__name__: function for function in filters})
    return environment
