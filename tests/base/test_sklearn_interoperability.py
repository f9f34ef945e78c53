"""Estimators on Polars and Arrow tables, and inside scikit-learn's meta-estimators."""

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from dbcascade import BoostingCascadeClassifier

SMALL_CASCADE = BoostingCascadeClassifier(preset="fast", folds=2, n_layers=1, random_state=0)


@pytest.mark.parametrize("convert_frame", [polars.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_keep_their_column_types(churn, convert_frame):
    y = churn.pop("churned")
    churn["grade"] = pd.Categorical((churn["age"] % 3).astype(str))
    pandas_model = clone(SMALL_CASCADE).fit(churn, y)
    model = clone(SMALL_CASCADE).fit(convert_frame(churn), y)
    assert model.schema_.column_types == pandas_model.schema_.column_types
    assert model.schema_.column_types["grade"] == "category"
    np.testing.assert_array_equal(
        model.predict_proba(convert_frame(churn)), pandas_model.predict_proba(churn)
    )


@pytest.mark.parametrize("convert_frame", [pd.DataFrame, polars.from_pandas])
def test_estimator_works_in_pipeline_grid_search_and_calibration(churn, convert_frame):
    y = churn.pop("churned")
    x = convert_frame(churn)
    pipeline = Pipeline([("model", clone(SMALL_CASCADE))])
    search = GridSearchCV(pipeline, {"model__n_layers": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(x, y).best_score_ > 0.9
    assert CalibratedClassifierCV(pipeline, cv=2).fit(x, y).score(x, y) > 0.9
