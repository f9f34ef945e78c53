import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbcascade import InputError
from tests.io.helpers import (
    format_rows,
    is_na_literal,
    load_dataset,
    read_for_fit,
    read_for_predict,
    set_block_bytes,
    write_file,
)

NUMERIC_CELLS = st.sampled_from(["1", "-2", "0.25", "1e3", "", " 7 ", "007", "NA", "1,5", "1.234"])
TEXT_CELLS = st.text('ab ,"\né', max_size=6).map(lambda text: f"<{text}>")
ROWS = st.one_of(
    st.tuples(NUMERIC_CELLS, NUMERIC_CELLS, TEXT_CELLS), st.sampled_from([(), ("", "", "")])
)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [('NA,"NA"\n2,"EU"\n', True), ('"NA",NA\n2,"EU"\n', False), ('1,"NA"\n2,NA\n', False)],
)
def test_na_is_literal_only_if_always_quoted(rows, expected):
    assert is_na_literal(write_file(f'"x","y"\n{rows}')) == expected


@pytest.mark.parametrize("block_bytes", [30, 2**20])
@pytest.mark.parametrize(("ragged_row", "n_cells"), [("1,n", 2), ("1,n,a,b", 4)])
def test_ragged_row_error_names_row(monkeypatch, block_bytes, ragged_row, n_cells):
    set_block_bytes(monkeypatch, block_bytes)
    rows = ['1,n,"two\nlines"', "", ",", "2,p,ok,,", *["3,n,ok"] * 250, ragged_row, "4,p,ok"]
    with pytest.raises(InputError, match=f"data row 255 has {n_cells} cells, expected 3"):
        read_for_fit(write_file("\n".join(["a,y,text", *rows])))


def test_trailing_blank_lines_are_ignored():
    frame, raw_table = read_for_fit(write_file("a,y\r\n1,n\r\n2,p\r\n\r\n\r\n"))
    assert len(frame) == 2
    assert raw_table.messages == []


@given(
    st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 2)), min_size=4, max_size=20),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("|", ".")]),
)
def test_numbers_round_trip_in_every_dialect(numbers, dialect):
    separator, decimal = dialect
    table = pd.DataFrame({"x": numbers, "y": np.arange(len(numbers)) % 2})
    text = table.to_csv(index=False, sep=separator, decimal=decimal, float_format="%.2f")
    assert load_dataset(write_file(text)).table["x"].tolist() == numbers


@settings(max_examples=60)
@given(st.lists(ROWS, max_size=12), st.sampled_from([6, 22]), st.integers(1, 100), st.booleans())
def test_frame_is_independent_of_preview_and_block_size(
    last_rows, n_first_rows, block_bytes, use_crlf
):
    rows = [*[("3", "0.5", "<>")] * n_first_rows, *last_rows]
    text = format_rows([("a", "b", "y"), *rows])
    path = write_file(text.replace("\n", "\r\n") if use_crlf else text)
    with pytest.MonkeyPatch.context() as monkeypatch:
        # With 22 first rows, `last_rows` are beyond this preview.
        monkeypatch.setattr("dbcascade.io.formats.dialect.PREVIEW_ROWS", 20)
        one_block_frame, one_block_table = read_for_fit(path)
        set_block_bytes(monkeypatch, block_bytes)
        fit_frame, fit_table = read_for_fit(path)
        predict_frame, predict_table = read_for_predict(path)
    pd.testing.assert_frame_equal(fit_frame, one_block_frame)
    assert one_block_table.messages == fit_table.messages == predict_table.messages
    expected_rows = {number: list(row) for number, row in enumerate(rows, 1) if any(row)}
    actual_rows = dict(zip(predict_frame.index, predict_frame.to_numpy().tolist(), strict=True))
    assert actual_rows == expected_rows
    for name, column in fit_frame.items():
        strings = predict_frame[name]
        expected = strings.replace("", None).astype(float) if column.dtype == float else strings
        pd.testing.assert_series_equal(column, expected)
