"""Numbers with markers, such as 5.9 H, 12.50 CR and <5."""

import numpy as np
import pandas as pd
import pytest

from dbcascade import InputError, load
from tests.schema.helpers import fit_file, parse_csv_column

NUMBERS = np.arange(100, 160)


@pytest.mark.parametrize(
    ("templates", "expected_markers"),
    [
        (["{}.00 CR", "{}.00 DR"], ["cr", "dr"]),
        (["${}.00", "${}.00CR"], ["(number)", "cr"]),
        (["{}.00", "{}.00 Cr"], ["(number)", "cr"]),
        (["{}", "{} H", "{} L"], ["(number)", "h", "l"]),
        (["{},0", "{},0*"], ["(number)", "*"]),
        (["{} mg/dL", "{} mg/dL H"], ["(number)", "h"]),
        (["{}", "<{}", ">{}"], ["(number)", "<", ">"]),
    ],
)
def test_marked_value_keeps_number_and_marker(templates, expected_markers):
    strings = [templates[index % len(templates)].format(n) for index, n in enumerate(NUMBERS)]
    table = parse_csv_column([*strings, ""], keep=["v"]).table[:-1]
    assert table["v"].tolist() == NUMBERS.tolist()
    assert table["v (category)"].tolist() == np.resize(expected_markers, len(NUMBERS)).tolist()


@pytest.mark.parametrize("suffixes", [(" KG", " LB"), (" kg", " kg", " G"), (" ml", " L")])
def test_conflicting_units_are_not_markers(suffixes):
    with pytest.raises(InputError, match="column's unit"):
        parse_csv_column([f"{n}.5{suffixes[n % len(suffixes)]}" for n in NUMBERS])


def test_saved_model_reads_new_numbers_and_markers(cli):
    amounts = [f"{n}.50 {marker}" for n in NUMBERS for marker in ("CR", "DR")]
    labels = [int(n >= 130 and marker == "CR") for n in NUMBERS for marker in ("CR", "DR")]
    pd.DataFrame({"amount": amounts, "y": labels}).to_csv("train.csv", index=False)
    result = fit_file(cli, "train.csv")
    assert "markers and any other values ('cr', 'dr')" in result.out + result.err
    table = pd.DataFrame({"amount": ["150.25 Cr", "150.25DR", "105.75 CR", "101.25 OD"]})
    table.to_csv("next.csv", index=False)
    cli("predict", "m.dbc", "next.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == [1, 0, 0, 0]
    assert load("m.dbc").predict(table).tolist() == [1, 0, 0, 0]
