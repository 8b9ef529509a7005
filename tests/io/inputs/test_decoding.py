import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.decoding import decode_chunks, split_lines


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    text=st.text(alphabet=list("aя表\r\n"), max_size=20),
    encoding=st.sampled_from(["utf-8", "utf-16", "utf-16-be", "cp932"]),
    size=st.integers(1, 5),
)
def test_lines_do_not_depend_on_where_the_bytes_are_cut(text, encoding, size):
    data = text.encode(encoding)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert list(split_lines(decode_chunks(chunks, encoding, "a"))) == io.StringIO(text, newline="").readlines()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["tea and café", "tea and cafés"])
def test_other_encodings_are_never_taken_for_utf8(encoding, text):
    with pytest.raises(UserError, match="a.csv is not utf-8 text.*--encoding"):
        list(decode_chunks([text.encode(encoding)], "utf-8", "a.csv"))


@pytest.mark.parametrize(("typed", "codec"), [("Windows-874", "cp874"), ("UTF8", "utf-8"), ("utf-8-sig", "utf-8")])
def test_encodings_are_known_by_their_usual_names(typed, codec):
    assert Source(encoding=typed).encoding == codec


@pytest.mark.parametrize(
    ("name", "value"),
    [("encoding", "klingon"), ("encoding", "base64"), ("delimiter", ",,"), ("time_format", "dd/mm/yyyy")],
)
def test_a_bad_setting_names_its_flag(name, value):
    with pytest.raises(UserError, match="--" + name.replace("_", "-")):
        Source(**{name: value})
