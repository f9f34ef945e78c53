"""Resolving column names and positions."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError
from dbcascade.schema.column_names import ColumnLookup, match_required_columns
from tests.schema.helpers import make_classifier

NAMES = ["age", "Unit Price", "1", "total", "TOTAL"]


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("TOTAL", "TOTAL"),
        (" unit_price", "Unit Price"),
        ("Total", None),  # ambiguous
        ("1", "1"),  # a name takes precedence over a position
        ("2", "Unit Price"),
        ("-1", "TOTAL"),
        ("-5", "age"),
        ("0", None),
        ("6", None),
        ("-6", None),
    ],
)
def test_find_resolves_names_and_positions_from_one(reference, expected):
    assert ColumnLookup(NAMES).find(reference) == expected


@pytest.mark.parametrize(
    ("reference", "expected"), [("AGE", "age"), (0, "age"), (1, "1"), (3, "total"), (-1, "TOTAL")]
)
def test_require_name_or_index_resolves_indices_from_zero(reference, expected):
    assert ColumnLookup(NAMES).require_name_or_index(reference) == expected


@pytest.mark.parametrize("reference", [5, -6, "0"])
def test_require_name_or_index_rejects_invalid_index(reference):
    with pytest.raises(InputError, match="unknown column"):
        ColumnLookup(NAMES).require_name_or_index(reference)


def test_require_reports_valid_positions():
    with pytest.raises(InputError, match="no target column at position 9; expected 1 to 5"):
        ColumnLookup(NAMES).require("9", "target column")


def test_lookup_normalizes_each_name_once(monkeypatch):
    calls = []

    def record_call(name):
        calls.append(name)
        return name.lower()

    monkeypatch.setattr("dbcascade.schema.column_names.normalize_column_name", record_call)
    names = [f"Column{i}" for i in range(300)]
    lookup = ColumnLookup(names)
    assert [lookup.require(name.upper()) for name in names] == names
    assert len(calls) == 600


def test_match_required_columns_ignores_case():
    assert match_required_columns(NAMES, ["1", "AGE"], source="X") == ["1", "age"]


def test_match_required_columns_does_not_reuse_exact_match():
    with pytest.raises(InputError, match="X lacks the column 'AGE'"):
        match_required_columns(NAMES, ["age", "AGE"], source="X")


@pytest.mark.parametrize("labels", [[0, 1], [2019, 2020], ["a", 7]])
def test_integer_column_labels_match_by_name(labels):
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=labels)
    model = make_classifier().fit(table, table[labels[0]] > 0.5)
    expected = model.predict_proba(table)
    np.testing.assert_array_equal(model.predict_proba(table[labels[::-1]]), expected)
    np.testing.assert_array_equal(model.predict_proba(table.rename(columns=str)), expected)
    with pytest.raises(InputError, match=f"X lacks the column '{labels[1]}'"):
        model.predict(table.rename(columns={labels[1]: 99}))
