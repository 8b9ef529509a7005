from pathlib import Path

import pytest

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.config.job import read_job
from ddmafs_spark.errors import UserError


@pytest.fixture
def job(tmp_path):
    def read(toml, **flags):
        (tmp_path / "job.toml").write_bytes(toml if isinstance(toml, bytes) else toml.encode())
        return read_job(str(tmp_path / "job.toml"), flags)

    return read


def test_flags_win_over_the_file(job):
    found = job('seed = 1\nmax-clusters = 9\n[short]\npath = "a"\ntext_col = "t"', seed=2, short="b", text_col="u")
    assert (found.values["seed"], found.values["max_clusters"]) == (2, 9)
    assert [(source.path, source.text_col) for source in found.sources] == [("b", "u")]


def test_long_documents_inherit_the_text_and_id_columns_alone():
    flags = {"short": "a", "long": "b", "text_col": "t", "id_col": "i", "long_id_col": "j", "where": "x > 1"}
    long = read_job(None, flags).sources[1]
    assert (long.is_long, long.text_col, long.id_col, long.where) == (True, "t", "j", None)


def test_named_sources_have_their_own_columns(job):
    found = job(
        '[sources.tweets]\nkind = "short"\npath = "a"\nwhere = "n > 1"\n'
        '[sources.news]\nkind = "long"\npath = "b"\ntext_col = "body"'
    )
    described = [(one.name, one.is_long, one.text_col, one.where) for one in found.sources]
    assert described == [("tweets", False, "text", "n > 1"), ("news", True, "body", None)]


def test_a_file_saved_by_notepad_is_read(job):
    assert job(b'\xef\xbb\xbfseed = 3\r\nshort = "a"\r\n').values["seed"] == 3


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("sead = 1", "unknown setting, sead. Did you mean seed"),
        ('[short]\npath = "a"\nseed = 1', "above the first"),
        ("seed = ", "not valid TOML"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
        ('[sources.news]\npath = "a"', "needs kind"),
        ('[long]\ntext_col = "a"', "needs a path, or --long"),
        ('short = ["a", "b"]', "must be a path"),
        ('seed = "1"', "--seed must be a whole number, but is '1'"),
        ("seed = true", "whole number"),
        ("resolution = 0", "above 0"),
        ("resolution = nan", "finite"),
        ('method = "lda"', "one of adaptive, paper"),
        ('method = "paper"\nn_clusters = 3', "need --method adaptive"),
        ("n_clusters = 30\nmax_clusters = 5", "Raise --max-clusters"),
        ('seed_words = ["goal match"]', "a name, a colon"),
    ],
)
def test_a_bad_file_is_explained(job, toml, message):
    with pytest.raises(UserError, match=message):
        FitSettings.pick(job(toml).values)


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("conf/*.toml")), ids=lambda path: path.name)
def test_the_shipped_examples_are_valid(path):
    found = read_job(str(path), {})
    FitSettings.pick(found.values)
    assert found.sources
