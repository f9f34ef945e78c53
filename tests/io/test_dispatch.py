import io
import os
import threading

import pytest

from dbcascade import InputError
from tests.io.helpers import read_for_fit, read_for_predict, write_file


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires named pipes")
def test_open_table_reads_pipe_once():
    os.mkfifo("pipe")
    text = "x,y\n" + "1,a\n" * 300 + "late,b\n"
    threading.Thread(target=write_file, args=(text, "pipe"), daemon=True).start()
    frame, pipe_table = read_for_fit("pipe")
    assert frame["x"].tolist() == ["1"] * 300 + ["late"]
    assert not pipe_table.can_reopen
    _, file_table = read_for_fit(write_file(text))
    assert file_table.can_reopen


def test_open_table_reads_dash_as_stdin(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x;y\n1;a\n")))
    frame, _ = read_for_predict("-")
    assert frame.to_numpy().tolist() == [["1", "a"]]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "parquet", "npz"])
def test_open_table_rejects_content_not_matching_suffix(suffix):
    with pytest.raises(InputError, match="cannot be read in the format that its name indicates"):
        read_for_fit(write_file("x,y\n1,a\n", f"table.{suffix}"))
