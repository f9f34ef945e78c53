"""Strict JSON with non-finite floats."""

import json
import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dbcascade.utils.strict_json import format_json, parse_json

KEYS = st.sampled_from(["float", "a"])
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=2),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children),
    max_leaves=5,
)


@given(DOCUMENTS)
@example({"float": [math.nan, math.inf, -math.inf], "a": "NaN"})
def test_formatted_json_is_strict_and_round_trips(content):
    text = format_json(content)
    json.loads(text, parse_constant=pytest.fail)
    assert repr(parse_json(text)) == repr(content)


def test_parsed_document_with_nan_equals_its_non_strict_form():
    assert parse_json('[{"float": "NaN"}]') == parse_json("[NaN]") == json.loads("[NaN]")
