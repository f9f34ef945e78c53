from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from dbcascade import (
    BoostingCascadeRegressor,
    DBNClassifier,
    DBNRegressor,
    InputError,
    load,
    save,
    to_onnx,
)
from dbcascade.base.extrapolation import LaterRows, UndatedRows, UnseenGroups
from dbcascade.models.baselines import boosters
from dbcascade.persistence.loading import read_model_file
from dbcascade.persistence.onnx_export import converters
from tests.models.cascade.helpers import make_classifier, make_regressor
from tests.persistence.onnx_export.helpers import assert_same_predictions, run_graph, run_on_frame
from tests.persistence.test_stored_formats import parametrize_stored_files

pytestmark = pytest.mark.filterwarnings("ignore::dbcascade.ShiftWarning")


def make_table(n_rows, seed):
    """Return columns of each type, with missing values, and a target that depends on them."""
    rng = np.random.default_rng(seed)
    store, plan = rng.integers(40, size=n_rows), rng.integers(3, size=n_rows)
    table = pd.DataFrame(
        {
            "price": rng.gamma(2, 3, n_rows),
            "meter": 1e9 + rng.integers(100, size=n_rows),
            "color": [f"c{index}" for index in store],
            "plan": np.array(["Basic", "m²", "7"])[plan],
            "is_new": rng.random(n_rows) < 0.5,
            "joined": pd.Timestamp("1969-06-01")
            + pd.to_timedelta(rng.integers(10**8, size=n_rows), "s").as_unit("us"),
        }
    )
    y = table["price"] + 3 * (store % 3) + 4 * plan + table["joined"].dt.day_of_week
    for name in ("price", "color", "joined"):
        table[name] = table[name].mask(rng.random(n_rows) < 0.1)
    return table, y.to_numpy()


@pytest.mark.parametrize(
    "model",
    [
        make_classifier(folds=2, n_layers=2, time_column=None, class_weight="balanced"),
        make_regressor(folds=2, n_layers=1, monotonic_cst={"price": 1}, time_column=None),
        DBNClassifier(epochs=3, pretrain_epochs=1, random_state=0),
        DBNRegressor(epochs=3, pretrain_epochs=1, loss="quantile", quantile=0.8, random_state=0),
        boosters.XGBoostBaseline(n_estimators=5),
        boosters.XGBoostRegressionBaseline(n_estimators=5, loss="poisson"),
        boosters.GBDTBaseline(n_estimators=5),
        boosters.GBDTRegressionBaseline(n_estimators=5),
        boosters.DBNXGBoostBaseline(epochs=3, pretrain_epochs=1, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_graph_predicts_as_the_model(model):
    table, y = make_table(300, seed=0)
    is_classifier = hasattr(model, "predict_proba")
    model.fit(table, np.array(["a", "b", "c"])[np.digitize(y, [12, 20])] if is_classifier else y)
    rows, _ = make_table(100, seed=1)
    rows.loc[:9, "plan"] = ["basic", " Basic", "7.0", "N/A", "new", None, *["BASIC"] * 4]
    rows.loc[5:15, "color"] = "new"
    rows.loc[30, "joined"] = pd.Timestamp("9999-12-31")
    rows.loc[20:22, "price"] = [np.inf, -1e40, 0]
    graph = to_onnx(model)
    assert [value.name for value in graph.graph.input] == list(table)
    assert_same_predictions(graph, model, pd.concat([table, rows]))
    assert_same_predictions(graph, model, rows[:1])
    assert run_on_frame(graph, rows[:0])[0].shape == (0,)


def test_later_rows_and_unseen_groups_are_routed():
    rng = np.random.default_rng(0)
    days, stores = np.divmod(np.arange(900), 12)
    table = pd.DataFrame(
        {
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * days, "D"),
            "store_id": [f"s{store}" for store in stores],
            "size": stores + rng.normal(size=900),
        }
    )
    y = days + 30 * rng.normal(size=12)[stores] + rng.normal(size=900)
    is_training = (days > 3) & (days < 68) & (stores < 11)
    parameters = {"preset": "fast", "folds": 2, "n_layers": 1, "random_state": 0}
    model = BoostingCascadeRegressor(time_column="date", **parameters).fit(
        table[is_training], y[is_training]
    )
    row_types = {type(extrapolation.rows) for extrapolation in model.predictor_.extrapolations}
    assert row_types == {LaterRows, UndatedRows, UnseenGroups}
    table.loc[::31, "date"] = pd.NaT
    graph = to_onnx(model)
    assert_same_predictions(graph, model, table)
    assert_same_predictions(graph, model, table[is_training].dropna()[:3])


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [([3, 7], np.int64), ([False, True], bool), (["é", "ü"], object), ([1.0, 2.0], float)],
)
def test_prediction_has_the_type_of_the_labels(labels, dtype):
    X = np.arange(40.0)[:, None] % 10
    model = boosters.XGBoostBaseline(n_estimators=3).fit(X, np.array(labels)[(X[:, 0] > 4) * 1])
    graph = to_onnx(model)
    predictions, _ = run_graph(graph, {graph.graph.input[0].name: np.array([9.0, 0.0])})
    np.testing.assert_array_equal(predictions, np.array(labels[::-1], dtype), strict=True)


def test_tokens_na_values_and_a_column_with_the_name_of_an_output():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "glucose": rng.choice([*map(str, range(60, 120)), *["LO", "HI"] * 8, ""], 400),
            "prediction": rng.choice([-999, 1, 2, 3], 400),
            "ward": rng.choice(["a", "b", "Void", ""], 400),
        }
    )
    model = boosters.XGBoostRegressionBaseline(n_estimators=10, na_values=[-999, "void"])
    model.fit(table, rng.normal(size=400))
    inputs = {
        "glucose": pd.to_numeric(table["glucose"], errors="coerce").to_numpy(float),
        "glucose (category)": table["glucose"].to_numpy(object),
        "prediction_input": table["prediction"].to_numpy(float),
        "ward": table["ward"].to_numpy(object),
    }
    np.testing.assert_allclose(run_graph(to_onnx(model), inputs), [model.predict(table)], atol=1e-5)


@parametrize_stored_files("*.dbc")
def test_stored_model_is_exported_or_refused_by_name(cli, path):
    subjects = {"brb": "belief rule bases", "fuzzy": "fuzzy models"}
    subjects |= {"extractor": "transformers", "rbm": "transformers"}
    subject = subjects.get(path.stem.split("_")[0])
    schema = read_model_file(path).schema
    if "text" in schema.column_types.values():
        subject = "text columns; refit the model without 'note'"
    if subject:
        assert subject in cli("export", path, "-o", "model.onnx", expect=2).err
        assert not Path("model.onnx").exists()
    else:
        assert "on 500 of 500 synthetic rows" in cli("export", path, "-o", "model.onnx").out


@pytest.fixture
def saved_model():
    table, y = make_table(100, seed=0)
    save(boosters.XGBoostBaseline(n_estimators=3).fit(table, y > 15), "model.dbc")


def test_export_replaces_only_its_own_output(cli, saved_model):
    Path("model.onnx").write_text("the user's file")
    assert "--force" in cli("export", "model.dbc", expect=2).err
    assert "expected .onnx" in cli("export", "model.dbc", "-o", "model.dbc", expect=2).err
    cli("export", "model.dbc", "--force")
    assert "1 date input" in cli("export", "model.dbc").out
    assert onnx.load("model.onnx") == to_onnx(load("model.dbc"))
    assert onnx.load("model.onnx").metadata_props[0].value == "[false, true]"


def test_export_writes_nothing_if_the_graph_disagrees(cli, saved_model, monkeypatch):
    monkeypatch.setattr(converters.TracedSoftmaxObjective, "vote", lambda _, rows: rows[0] + 2e-4)
    assert "differs from the model on 500 of 500" in cli("export", "model.dbc", expect=2).err
    assert not Path("model.onnx").exists()


def test_missing_extra_is_named(cli, saved_model, monkeypatch):
    monkeypatch.setattr("dbcascade.persistence.onnx_export.export.find_spec", lambda name: None)
    assert "onnx extra" in cli("export", "model.dbc", expect=2).err


def test_unsupported_estimators_are_refused():
    X, y = np.arange(60.0)[:, None] % 7, np.arange(60) % 2
    with pytest.raises(NotFittedError):
        to_onnx(DBNClassifier())
    with pytest.raises(InputError, match="expected a dbcascade estimator"):
        to_onnx(LogisticRegression().fit(X, y))
    with pytest.raises(InputError, match="models of other libraries"):
        to_onnx(make_classifier(learners=[LogisticRegression()]).fit(X, y))


@pytest.mark.filterwarnings("ignore:kept .* extreme target")
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_graph_adds_the_excess_of_large_losses(loss):
    table, y = make_table(500, seed=0)
    y = y.copy()
    y[np.flatnonzero(table["plan"] == "Basic")[:6]] = np.linspace(3000, 8000, 6)
    model = DBNRegressor(epochs=1, pretrain_epochs=0, loss=loss, random_state=0).fit(table, y)
    assert model.predictor_.excess_models[0].factors
    assert_same_predictions(to_onnx(model), model, table)
