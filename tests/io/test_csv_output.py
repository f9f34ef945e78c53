import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from dbcascade.io.csv_output import count_escaped_cells, format_csv, format_delimited
from dbcascade.io.value_formatting import convert_frame
from tests.io.helpers import load_dataset, write_file

LABELS = st.text("ab=+-@'\",;|<>/ 良1", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.floats(), min_size=1), st.sampled_from(",\t"))
def test_format_csv_round_trips_through_pandas(numbers, separator):
    strings = [None, 'a "b"', "c,d\te", "f\rg\nh", "良"]
    table = pd.DataFrame({"x": numbers * 5, "a,b": strings * len(numbers), "n": -3, "yes": True})
    for expected in (table, table[["x"]]):
        stream = io.StringIO(
            format_delimited(convert_frame(expected), separator, header=True)[0], newline=""
        )
        actual = pd.read_csv(stream, sep=separator)
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@given(st.lists(LABELS, min_size=2, max_size=5, unique=True))
def test_format_csv_round_trips_labels_through_read_dataset(labels):
    table = pd.DataFrame({"x": 0.5, "y": labels * 10})
    dataset = load_dataset(write_file(format_csv(table)), task="classification")
    assert list(map(str, dataset.labels)) == labels * 10


def test_count_escaped_cells_counts_whole_cells_only():
    frame = pd.DataFrame({"=a": ["=1", "x,'=y", "-5", "@b,c", "it's"]})
    assert count_escaped_cells(format_csv(frame)) == 3
