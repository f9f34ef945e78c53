import pytest

from dbcascade import InputError
from tests.io.helpers import format_rows, read_for_fit, set_block_bytes, write_file


@pytest.mark.parametrize("block_bytes", [30, 2**20])
@pytest.mark.parametrize(
    "cells_by_row_number",
    [
        {300: '"big one'},
        {300: '"big one', 350: '"a, b"'},
        {300: '"big one', 350: 'pipe of 5"'},
        {300: '"big, one', 350: 'pipe of 5"'},
        {300: '"', 301: '"'},
        {300: ' "big one'},
        {1: '"big one'},
        {400: '"big one'},
    ],
)
def test_unclosed_quote_error_names_row(monkeypatch, block_bytes, cells_by_row_number):
    set_block_bytes(monkeypatch, block_bytes)
    rows = [f"{i},{'np'[i % 2]},{cells_by_row_number.get(i, 'ok')}" for i in range(1, 401)]
    message = f"data row {min(cells_by_row_number)} has an unclosed quote"
    with pytest.raises(InputError, match=message):
        read_for_fit(write_file("\n".join(["a,y,text", *rows])))


def test_unclosed_quote_in_header_raises():
    with pytest.raises(InputError, match=r"the header.*has an unclosed quote"):
        read_for_fit(write_file('a,y,"text\n1,n,ok\n2,p,ok\n'))


@pytest.mark.parametrize("cell", ["it cost 1,000\nand broke", "a,\nb,\nc,\nd,\ne,\nf,\ng"])
def test_multiline_text_with_commas_is_one_cell(cell):
    frame, _ = read_for_fit(write_file(format_rows([["review", "y"], ["fine", 1], [cell, 0]])))
    assert frame["review"].tolist() == ["fine", cell]


def test_escaped_literal_and_padded_quotes_are_parsed():
    text = 'a,text,y\n1,"one, two\n\nsay ""hi"", then go",n\n2,5" pipe,p\n3, "x, y",n\n'
    frame, _ = read_for_fit(write_file(text))
    assert frame["text"].tolist() == ['one, two\n\nsay "hi", then go', '5" pipe', "x, y"]
