"""Parsing of a data frame with a Schema."""

import numpy as np
import pandas as pd

from dbcascade.preprocessing.table_encoding import TableEncoder
from dbcascade.schema.dataframes import read_training_frame


def test_a_single_row_is_encoded_as_in_its_table():
    columns = {
        "float": np.array([0.1, np.nan, 3], np.float32),
        "nullable": pd.array([1, None, 3], "Int64"),
        "arrow": pd.array([0.5, 1.5, None], "double[pyarrow]"),
        "boolean": pd.array([True, None, False], "boolean"),
        "formatted": ["$1,200", "$5", None],
        "string": [" a", None, "b"],
        "mixed": [1, "x", 2.0],
        "large_codes": pd.Categorical([2**60 + 1, 2**60 + 2, 7]),
        "float_codes": pd.Categorical(np.array([0.1, 0.2, np.nan], np.float32)),
        "date": pd.to_datetime(["2020-01-01", None, "2021-05-06"]),
    }
    frame = pd.concat([pd.DataFrame(columns)] * 5, ignore_index=True)
    table = read_training_frame(frame, True, keep=list(columns))
    schema, encoding = table.schema, TableEncoder().fit(table).encoding_
    rows = [encoding(schema.read(frame[index : index + 1])) for index in range(3)]
    np.testing.assert_array_equal(np.vstack(rows), encoding(schema.read(frame))[:3])
