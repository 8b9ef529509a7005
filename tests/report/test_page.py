import html
import re

import numpy as np
import pyarrow as pa
import pytest

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.report.page import render
from ddmafs_spark.summary.tables import summarise
from ddmafs_spark.summary.volume import volume_table
from tests.report.runs import RECORD, trace, with_text
from tests.summary.planted import news, plant


def top_of(page):
    return html.unescape(re.sub(r"<[^>]+>", "", page[page.index("<header>") : page.index("</header>")]))


@pytest.mark.core
def test_the_top_says_what_was_found(tables):
    top = top_of(render(tables, RECORD))
    assert "4 clusters in 610 short texts and 40 long documents" in top
    assert "with 42 texts (16 Mar 2024)" in top
    assert "Long documents back 1 cluster, with 49% of the short texts. They form 1 cluster of their own." in top
    assert "2 rows (0.3%) got no cluster: missing (1), only stop words (1)." in top
    assert "The fit settled" in top
    assert "Warning" not in top


def test_warnings_come_from_the_record_and_the_tables(tables):
    record = RECORD | {"warnings": ["The evidence is weak."], "rows": {"short": {"ok": 610, "no_words": 610}}}
    clusters = tables["clusters"].set_column(2, "n_short", [[590, 10, 10, 0]])
    rising = pa.Table.from_pylist(trace(range(-900, -500, 20)))
    top = top_of(render(tables | {"clusters": clusters, "trace": rising}, record))
    for words in "The evidence is weak.", "had not settled", "50% of the rows have no", "One cluster holds 97%":
        assert re.search(f"Warning.*{words}", top)


def test_the_order_of_stored_rows_changes_nothing(tables):
    backwards = {name: table.take(np.arange(len(table))[::-1]) for name, table in tables.items()}
    assert hash(render(backwards, RECORD)) == hash(render(tables, RECORD))


def test_an_empty_batch_has_a_page():
    labelled, model = plant(news())
    page = render(summarise(LocalRows(labelled.slice(0, 0)), model), {"command": "assign"})
    assert "No text was given a cluster" in top_of(page)
    assert 'id="convergence"' not in page


def crowded(tables, n_clusters, text):
    """Clusters with five examples of `text`, busy for four years."""
    first = with_text(tables["clusters"], text[:12]).to_pylist()[0]
    example = {"id": "1234567890123456789", "source": "short", "text": text, "copies": 2}
    full = first | {"typical_texts": [example] * 5, "best_documents": [example] * 3, "top_phrases": [text[:20]] * 5}
    rows = [full | {"cluster": n, "label": text[:30], "related": [0, 1, 2]} for n in range(n_clusters)]
    cluster, week = np.divmod(np.arange(n_clusters * 199), 199)
    counts = {
        "cluster": cluster,
        "unit": np.full(len(week), 2),
        "period": week * 7 * 1440,
        "rows": np.random.default_rng(0).poisson(500, len(week)),
    }
    return tables | {
        "clusters": pa.Table.from_pylist(rows, tables["clusters"].schema),
        "volume": volume_table(pa.table(counts)),
        "trace": pa.Table.from_pylist(trace([-123456789.123] * 5000)),
    }


def test_a_thousand_clusters_over_years_are_all_listed_in_under_5_mb(tables):
    page = render(crowded(tables, 1000, "Rates rise again " * 17), RECORD)
    assert len(page.encode()) < 5_000_000
    assert page.count('<details id="c') == 1000


@pytest.mark.parametrize("character", ['"', "😀"])
def test_the_bulkiest_text_still_fits_and_the_page_says_what_it_left_out(tables, character):
    record = RECORD | {"warnings": [character * 10**5] * 100, "settings": {"stop_words": [character] * 10**5}}
    page = render(crowded(tables, 1600, character * 500), record)
    assert len(page.encode()) < 5_000_000
    assert "largest of 1,600 clusters" in page


def test_stray_and_far_dates_do_not_break_the_page(tables):
    minutes = np.array([0, 2**33, 2**33 + 1])
    volume = volume_table(pa.table({"cluster": [10] * 3, "unit": [0] * 3, "period": minutes, "rows": [1, 500, 500]}))
    assert "Not drawn: 1 text dated far from the rest." in render(tables | {"volume": volume}, RECORD)
