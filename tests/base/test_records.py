"""Lists of dicts as the input of an estimator."""

import json

import pytest
from numpy.testing import assert_allclose

from dbcascade import InputError
from dbcascade.models.registry import build_estimator


def test_records_from_json_give_the_predictions_of_the_data_frame(churn):
    y = churn.pop("churned")
    model = build_estimator("xgboost", {"n_estimators": 5}, "classification").fit(churn, y)
    expected = model.predict_proba(churn[:20])
    records = json.loads(churn[:20].to_json(orient="records", date_format="iso"))
    assert records[0]["spend"] is None
    records[1] = dict(reversed(records[1].items())) | {"unused": [1]}
    assert_allclose(model.predict_proba(records), expected)
    for index in (0, 1):
        assert_allclose(model.predict_proba([records[index]])[0], expected[index])
    with pytest.raises(InputError, match="a dict for each row"):
        model.predict(records[0])
    with pytest.raises(InputError, match="'age'"):
        model.predict([{name: value for name, value in records[0].items() if name != "age"}])


@pytest.fixture
def model(churn):
    X, y = churn.drop(columns="churned"), churn["churned"]
    return build_estimator("xgboost", {"n_estimators": 5}, "classification").fit(X, y)


@pytest.fixture
def record(churn):
    return churn.dropna().to_dict("records")[0]


def omit_key(record, key):
    return {name: value for name, value in record.items() if name != key}


def test_keys_of_each_record_match_in_any_letter_case(model, churn):
    records = churn[:20].to_dict("records")
    records[::2] = [{key.upper(): value for key, value in row.items()} for row in records[::2]]
    assert_allclose(model.predict_proba(records), model.predict_proba(churn[:20]))


@pytest.mark.parametrize("n_complete_records", [0, 2])
def test_omitted_key_is_handled_independently_of_batch(model, record, n_complete_records):
    del record["churned"]
    batch = [record] * n_complete_records
    expected = model.predict_proba([*batch, record | {"spend": None}])
    assert_allclose(model.predict_proba([*batch, omit_key(record, "spend")]), expected)
    with pytest.raises(InputError, match=f"index {n_complete_records} lacks 'age'"):
        model.predict([*batch, omit_key(record, "age")])
    with pytest.raises(InputError, match="lacks 'spend', and has the unknown 'spnd'"):
        model.predict([*batch, omit_key(record, "spend") | {"spnd": 1}])


def test_empty_list_raises_input_error(model):
    with pytest.raises(InputError, match="at least 1 row"):
        model.predict([])
