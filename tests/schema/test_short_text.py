"""Short strings that are text because their words predict the target, and `text_columns`."""

import uuid

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError
from tests.schema.helpers import make_classifier, parse_csv_column

N_ROWS = 120
LABELS = np.arange(N_ROWS) * 2 // N_ROWS  # sorted, so that a serial number would predict them
RNG = np.random.default_rng(0)


def fit_column(values, name="v", **params):
    table = pd.DataFrame({name: values, "x": RNG.random(N_ROWS)})
    return make_classifier(**params).fit(table, LABELS).schema_


def format_values(template, words_by_label):
    return [
        template.format(word=RNG.choice(words_by_label[label]), index=index)
        for index, label in enumerate(LABELS)
    ]


@pytest.mark.parametrize(
    ("template", "words_by_label"),
    [
        ("Brand{index} {word}", [["drill", "saw", "nail"], ["milk", "brie", "egg"]]),
        ("https://a.com/{word}/{index}", [["tools"], ["dairy"]]),
        ("第{index}家{word}", [["好吃", "不错"], ["失望", "太差"]]),
    ],
)
def test_short_text_with_predictive_words_is_text(template, words_by_label):
    assert fit_column(format_values(template, words_by_label)).column_types["v"] == "text"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v", format_values("{word}-{index:05}", [["EU", "US"]] * 2)),
        ("v", [f"{0xAB00 + 5 * index:06x}" for index in range(N_ROWS)]),
        ("v", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(N_ROWS)]),
        ("v", format_values("{word}.{index}.jpg", [["cat"], ["dog"]])),
        ("sample_id", format_values("{word}_{index}", [["tumor"], ["normal"]])),
    ],
)
def test_identifiers_stay_excluded(name, values):
    assert fit_column(values, name).excluded_columns == {name: "unique codes"}


def test_text_columns_forces_text():
    codes = [f"{index:03}" for index in range(N_ROWS)]
    assert fit_column(codes, text_columns="V").column_types["v"] == "text"
    assert parse_csv_column(codes, text_columns="v").table["v"].tolist() == codes
    with pytest.raises(InputError, match="both categorical and text_columns list 'v'"):
        parse_csv_column(codes, text_columns="v", categorical="v")
