"""Small datasets for the model selection tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions


def write_dataset(features, y=None, **read_options):
    """Write t.csv, with the feature names prefixed by "c" and the target "y", and read it back."""
    table = pd.DataFrame(features).rename(columns=lambda name: f"c{name}").reset_index(drop=True)
    options = ReadOptions(target="y", keep=list(table), **read_options)
    table["y"] = np.arange(len(table)) % 2 if y is None else y
    table.to_csv("t.csv", index=False)
    return read_dataset(Path("t.csv"), options)
