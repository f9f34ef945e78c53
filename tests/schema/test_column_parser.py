"""A row's parsed value does not depend on the other rows of its batch."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbcascade import InputError
from tests.schema.helpers import GERMAN_CSV, N_ROWS, make_classifier, make_table, parse_frame_column

CANDIDATE_VALUES = {
    "number": [
        *("1,234", "1.234", "3.5", "3,5", "12", "1e3", "$5", "5 kg", "12K", "<1", "NA", "x", ""),
        *(2.5, 7, None, "TRUE", "inf", "nan", "+4", ".5", "5.", "0x10", "1:30"),
    ],
    "date": [
        *("01/02/2024", "13/02/2024", "02/13/2024", "2024-02-01", "1 Feb 24", "Feb-24", "x", ""),
        *(None, pd.Timestamp("2024-03-04 05:06"), "2024-02-01 10:00+02:00", "2024-13-01"),
    ],
}
TRAINING_COLUMNS = [
    ["0.5", "1"],
    ["0,5", "1"],
    ["0,5 kg", "1 kg"],
    ["5%", "6%"],
    ["1:30", "2:45"],
    ["13/01/2024"] * 2,
    ["01/13/2024"] * 2,
    ["2024-01-13"] * 2,
]


def try_parse(schema, raw_values):
    """Return the parsed values with None for missing ones, or None if the batch is rejected."""
    try:
        [(_, values)] = schema.read(pd.DataFrame({"v": raw_values})).get_column_values()
    except InputError:
        return None
    return [None if pd.isna(value) else value for value in values]


@pytest.mark.parametrize("training_values", TRAINING_COLUMNS, ids=lambda values: values[0])
def test_value_is_parsed_identically_in_any_batch(training_values):
    schema = parse_frame_column(training_values).schema
    valid_pairs, invalid_values = [], []
    for raw_value in CANDIDATE_VALUES[schema.column_types["v"]]:
        parsed = try_parse(schema, [raw_value])
        if parsed is None:
            invalid_values.append(raw_value)
        else:
            valid_pairs.append((raw_value, parsed[0]))

    @given(
        st.lists(st.sampled_from(valid_pairs), min_size=1, max_size=8),
        st.sampled_from(invalid_values),
    )
    def check_batch(pairs, invalid_value):
        raw_values = [raw_value for raw_value, _ in pairs]
        assert try_parse(schema, raw_values) == [expected for _, expected in pairs]
        assert try_parse(schema, [*raw_values, invalid_value]) is None

    check_batch()


def test_predictions_do_not_depend_on_row_subset_or_order():
    table = pd.read_csv(io.StringIO(make_table().to_csv(**GERMAN_CSV)), sep=";", dtype=str)
    model = make_classifier().fit(table.drop(columns="y"), table["y"])
    expected = model.predict_proba(table)

    @given(st.lists(st.integers(0, N_ROWS - 1), min_size=1, max_size=20))
    def check_subset(indices):
        np.testing.assert_array_equal(model.predict_proba(table.iloc[indices]), expected[indices])

    check_subset()
