import functools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.json_records import merged, read_objects
from ddmafs_spark.io.inputs.streams import split_lines

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
LAYOUTS = [
    lambda objects: "\r\n\n".join(json.dumps(one, ensure_ascii=False) for one in objects),
    lambda objects: "".join(map(json.dumps, objects)),
    lambda objects: "\n".join(json.dumps(one, indent=1) for one in objects),
    lambda objects: json.dumps(objects),
    lambda objects: json.dumps(objects, indent=2, ensure_ascii=False),
]


def parse(text):
    return list(read_objects("a.json", split_lines([text])))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.fixed_dictionaries({"text": st.text(), "more": VALUES}), max_size=3), st.sampled_from(LAYOUTS))
def test_every_layout_gives_the_same_objects(objects, layout):
    assert parse(layout(objects)) == objects


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "a"}\n{"text": "cut sh', "Line 2 of a.json is not valid JSON"),
        ('{"text": "a"}\n\nnot json\n{"text": "b"}', "Line 3 of a.json is not valid JSON"),
        ('[\n{"text": "a"},\n{"text": b}\n]', "Line 3 of a.json is not valid JSON"),
        ('["bare text"]', 'holds "bare text" .* where an object should be'),
    ],
)
def test_a_fault_is_named_by_its_line(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)


def test_an_example_has_every_key_and_the_wider_type():
    objects = [{"id": 1, "n": 1, "a": [{"x": 1}], "big": 1}, {"id": "x", "n": 2.5, "a": [{"y": "z"}], "big": 2**63}]
    assert functools.reduce(merged, objects, None) == {"id": "", "n": 0.5, "a": [{"x": 1, "y": ""}], "big": 2**63}
