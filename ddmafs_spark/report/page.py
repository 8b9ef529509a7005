"""A run's tables as one web page that needs no network."""

import base64
import functools
import gzip
import html
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup

from ddmafs_spark.errors import without_credentials
from ddmafs_spark.report import findings
from ddmafs_spark.report.contents import Contents
from ddmafs_spark.report.convergence import verdict
from ddmafs_spark.report.formatting import clipped, counted, number, percent
from ddmafs_spark.report.payload import DETAILS, payload
from ddmafs_spark.report.record import described
from ddmafs_spark.summary.word_index import WordIndex
from ddmafs_spark.text.spelling import unescaped

MOST_BYTES = 4_900_000
TABLES = (
    "clusters",
    "topics",
    "volume",
    "topic_volume",
    "trends",
    "changes",
    "breakdown",
    "topic_breakdown",
    "vocabulary",
    "trace",
)

# Joined in this order into one module.
_SCRIPTS = "dom", "data", "search", "time", "trace", "tiles", "map", "list", "topic", "main"
_COMMENT = re.compile(r"^ *//.*\n", re.MULTILINE)
# Half the time of gzip's usual level, for 4% more bytes.
_COMPRESSION = 4


def render(tables: Mapping[str, pa.Table], record: Mapping[str, Any], index: WordIndex | None = None) -> str:
    """Write the page, in under 5 MB. Of `TABLES`, only clusters must be there.

    With `index`, the model's `word_index`, the page's search covers the whole vocabulary, and no hidden word is shown.
    """
    record = without_credentials(dict(record))
    contents = Contents.of(tables, record, index)
    page = functools.partial(
        _templates().get_template("page.html").render,
        contents=contents,
        headline=findings.headline(contents),
        judgement=findings.judgement(contents),
        warnings=findings.warnings(contents),
        destinations=findings.destinations(contents),
        lead=findings.lead(contents),
        findings=findings.findings(contents),
        verdict=verdict(contents.trace),
        run=described(record, contents.quote),
        style=Markup(_read("templates/page.css")),
        script=Markup("\n".join(_COMMENT.sub("", _read(f"scripts/{name}.js")) for name in _SCRIPTS)),
    )
    for detail in DETAILS:
        text = page(data=_packed(payload(contents, index, detail)), n_kept=detail.n_topics)
        if len(text.encode()) <= MOST_BYTES:
            break
    return text


def inline(page: str, height: int = 900) -> str:
    """Wrap a page for a notebook's cell, in a frame that keeps its styles and scripts apart from the notebook's."""
    return (
        f'<iframe title="Cluster report" sandbox="allow-scripts" style="width:100%;height:{height}px;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _packed(data: bytes) -> Markup:
    """Bytes for the browser to unpack, in letters that mean nothing to HTML."""
    return Markup(base64.b64encode(gzip.compress(data, _COMPRESSION, mtime=0)).decode())


def _read(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: _read(f"templates/{name}")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = number, counted, percent, clipped, unescaped, findings.link
    environment.filters.update({function.__name__: function for function in filters})
    return environment
