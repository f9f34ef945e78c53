"""Permutation importance."""

import numpy as np
import pandas as pd
import pytest

from dbcascade.inspection.permutation import compute_permutation_importances
from dbcascade.schema.column_format import ColumnFormat
from dbcascade.schema.schema import Column, Schema, TypedTable


@pytest.mark.parametrize("rare_value", [1e3, np.nan, "rare"])
@pytest.mark.parametrize("n_rows", [300, 50_000])
def test_importance_of_a_rare_value_matches_its_expected_loss(rare_value, n_rows):
    def compute_effects(values):
        return 400.0 * pd.Series(values).isin([rare_value]).to_numpy()

    rng = np.random.default_rng(0)
    is_category = isinstance(rare_value, str)
    values = rng.choice(["a", "b"], n_rows).astype(object) if is_category else rng.random(n_rows)
    values[:5] = rare_value
    schema = Schema(columns=[Column("x", "category" if is_category else "number", ColumnFormat())])
    table = TypedTable.from_frame(schema, pd.DataFrame({"x": values}))
    effects = compute_effects(values)

    def compute_loss_increases(sample):
        assert len(sample.table) <= 2000
        errors = compute_effects(sample.table.get_values("x")) - effects[sample.row_indices]
        return pd.Series({"mse": np.average(errors**2, weights=sample.weights)})

    importances = compute_permutation_importances(table, compute_loss_increases)
    assert importances.loc["x", "mse"] == pytest.approx(2 * effects.var(), rel=0.1)
