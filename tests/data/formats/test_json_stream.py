import io
import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc import InputError
from spacy_xmrc.data.formats import json_stream as module

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=300),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4)
    ),
    max_leaves=8,
)


def parse(text, chunk):
    with patch.object(module, "_CHUNK_CHARS", chunk):
        return list(module.stream_json_values(io.StringIO(text, newline="")))


@given(st.lists(VALUES, max_size=8), st.integers(1, 400), st.sampled_from([None, 0, 3]))
def test_agrees_with_the_standard_parser_wherever_chunks_end(entries, chunk, indent):
    entries = [{"pad": "é" * 300, "value": entry} for entry in entries] + entries
    records = [(f"record {number}", entry) for number, entry in enumerate(entries, start=1)]
    assert parse(json.dumps(entries, indent=indent), chunk) == records
    for envelope in (
        {"version": "1.1", "data": entries},
        {"data": entries, "version": 2, "x": [1]},
    ):
        actual = parse(json.dumps(envelope, indent=indent), chunk)
        assert actual == [*records, ("", envelope | {"data": []})]


@pytest.mark.parametrize("chunk", [7, 10_000])
def test_lines_are_counted_across_chunks(chunk):
    text = '{"a": "%s"}\n\n' % ("x" * 500) * 3
    assert [location for location, _ in parse(text, chunk)] == ["line 1", "line 3", "line 5"]
    with pytest.raises(InputError, match="at line 7"):
        parse(text + '{"a": oops}\n' + text, chunk)


@pytest.mark.parametrize(
    "text", ["[1, 2", "[1 2]", "[1,]", '{"data": [1]', '{"data": [1], }', '"a']
)
def test_truncated_or_malformed_json_is_rejected(text):
    with pytest.raises(InputError, match="not valid JSON"):
        parse(text, 100)
