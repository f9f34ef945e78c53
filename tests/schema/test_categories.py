"""Matching reformatted values to the training categories."""

import numpy as np
import pandas as pd

from dbcascade import load
from dbcascade.schema.categories import UNSEEN, CategoryLookup
from tests.schema.helpers import fit_table, make_table, predict_table


def test_lookup_matches_only_unambiguous_variants():
    lookup = CategoryLookup(["café", "07", "007", "1.10", "Yes", "12"])
    values = ["cafe\u0301", "CAFÉ", "7", "1.1", "TRUE", "012", "12.0", "cafe"]
    assert lookup.get_indices(values).tolist() == [0, 0, UNSEEN, UNSEEN, 4, 5, 5, UNSEEN]


def test_reformatted_categories_give_same_predictions(cli):
    table = make_table()
    expected = fit_table(cli, table)
    reformatted = table.assign(member=table["member"] == "Yes", zip=table["zip"].astype(int))
    assert predict_table(cli, reformatted) == (expected, "")
    probabilities = pd.read_csv("expected.csv").filter(like="p_")
    np.testing.assert_allclose(load("m.dbc").predict_proba(reformatted), probabilities)
