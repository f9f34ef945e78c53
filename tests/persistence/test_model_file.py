"""Saving and loading model files, and the stability of the format."""

import datetime
import fnmatch
import hashlib
import json
import zipfile
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from dbcascade import DBNClassifier, DBNRegressor, FuzzyNeuralClassifier, InputError, load, save
from dbcascade.persistence.codec import decode_value, encode_value
from dbcascade.persistence.names import (
    get_record_class,
)
from tests.persistence.stored_fields import FIELDS_PATH, describe_stored_fields, list_record_tags


@pytest.fixture
def members():
    """Save a small model as m.dbc, and return the members of its archive."""
    save(DBNClassifier(width=4, epochs=1, random_state=0).fit(np.eye(4), [0, 1, 0, 1]), "m.dbc")
    with zipfile.ZipFile("m.dbc") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(members, **header_overrides):
    header = json.dumps(json.loads(members["dbcascade.json"]) | header_overrides)
    with zipfile.ZipFile("m.dbc", "w") as archive:
        for name, data in (members | {"dbcascade.json": header}).items():
            archive.writestr(name, data)
    return "m.dbc"


def test_json_members_are_strict_and_keep_infinite_bounds():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = DBNRegressor(width=4, epochs=1, random_state=0).fit(X, X[:, 0])
    save(model, "m.dbc")
    with zipfile.ZipFile("m.dbc") as archive:
        assert b"Infinity" in archive.read("model.json")
        for name in fnmatch.filter(archive.namelist(), "*.json"):
            json.loads(archive.read(name), parse_constant=pytest.fail)
    np.testing.assert_array_equal(load("m.dbc").predict_interval(X), model.predict_interval(X))


def test_load_rejects_a_truncated_file(members):
    Path("m.dbc").write_bytes(Path("m.dbc").read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        load("m.dbc")


def test_load_rejects_a_checksum_mismatch(members):
    members["parts/0.npy"] += b"0"
    with pytest.raises(InputError, match="checksum mismatch"):
        load(write_archive(members))


def test_load_rejects_a_newer_format(members):
    with pytest.raises(InputError, match="newer release"):
        load(write_archive(members, format=99))


def test_load_rejects_an_oversized_file(members, monkeypatch):
    monkeypatch.setattr("dbcascade.persistence.archive.MAX_UNCOMPRESSED_GB", 1e-7)
    with pytest.raises(InputError, match="limits"):
        load("m.dbc")


def write_archive_with_tree(members, tree):
    """Write m.dbc with `tree` as model.json, and with valid checksums."""
    members = members | {"model.json": json.dumps(tree).encode()}
    checksums = {
        name: hashlib.sha256(data).hexdigest()
        for name, data in members.items()
        if name != "dbcascade.json"
    }
    return write_archive(members, sha256=checksums)


def test_load_rejects_an_unregistered_record_type(members):
    with pytest.raises(InputError, match=r"'Path'.*upgrade dbcascade"):
        load(write_archive_with_tree(members, {"Path": {}}))


def test_load_rejects_an_unknown_option(members):
    tree = json.loads(members["model.json"])
    tree["saved_model"]["options"]["dict"].append(["future_option", 1])
    with pytest.raises(InputError, match=r"m\.dbc: .*'future_option'.*DBNClassifier.*upgrade"):
        load(write_archive_with_tree(members, tree))


def test_load_uses_the_default_for_an_absent_option(members):
    tree = json.loads(members["model.json"])
    options = tree["saved_model"]["options"]
    options["dict"] = [[name, value] for name, value in options["dict"] if name != "epochs"]
    model = load(write_archive_with_tree(members, tree))
    assert (model.width, model.epochs) == (4, DBNClassifier().epochs)


def test_failed_save_preserves_the_existing_file(members, monkeypatch):
    def raise_disk_full(file_descriptor):
        raise OSError("disk full")

    expected = Path("m.dbc").read_bytes()
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="disk full"):
        save(DBNClassifier(width=5, epochs=1, random_state=0).fit(np.eye(2), [0, 1]), "m.dbc")
    assert [path.read_bytes() for path in Path().glob("*")] == [expected]


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
        max_leaves=10,
    )
)
def test_codec_round_trips_builtin_values(value):
    assert repr(decode_value(json.loads(json.dumps(encode_value(value, {}))), {}, None)) == repr(
        value
    )


@dataclass(frozen=True, order=True)
class Grade:
    mark: int


DAYS = pd.to_datetime(["2024-01-31", "2024-03-01"])
LABELS = {
    "intervals": pd.cut([1, 9], 2),
    "intervals of dates": pd.cut(DAYS, 2),
    "datetime64": DAYS.to_numpy(),
    "zoned times": pd.Series(DAYS.tz_localize("Europe/Paris")),
    "dates": DAYS.date,
    "periods": pd.Series(DAYS.to_period("M")),
    "times of day": [datetime.time(8), datetime.time(9, 30)],
    "durations": [datetime.timedelta(1), datetime.timedelta(seconds=1.5)],
    "decimals": [Decimal("1.10"), Decimal("2")],
    "bytes": pd.Series([b"a", b"\xff"]),
    "tuples": pd.Series([("a", 1), ("b", 2)]),
    "nullable booleans": pd.array([True, False]),
    "huge integers": pd.Series([2**70, 1], dtype=object),
}


@pytest.mark.parametrize("name", LABELS)
def test_class_labels_round_trip(name):
    x = np.arange(20.0)[:, None] % 2
    y = pd.Series(LABELS[name]).take([0, 1] * 10)
    weights = {y.iloc[0]: 2}
    save(DBNClassifier(width=8, class_weight=weights, random_state=0).fit(x, y), "m.dbc")
    loaded = load("m.dbc")
    assert pd.Series(loaded.predict(x)).tolist() == y.tolist()
    assert loaded.class_weight == weights


def test_labels_of_a_custom_type_are_loaded_as_strings():
    save(
        DBNClassifier(width=4, epochs=1, random_state=0).fit(np.eye(2), [Grade(2), Grade(1)]),
        "m.dbc",
    )
    assert load("m.dbc").classes_.tolist() == ["Grade(mark=1)", "Grade(mark=2)"]


def test_stored_fields_match_the_current_format():
    """See "Changing stored fields" in docs/architecture.md."""
    assert describe_stored_fields() == json.loads(FIELDS_PATH.read_text())


def test_predictor_records_are_frozen():
    mutable_records = [
        name
        for name in list_record_tags()
        if not get_record_class(name).__dataclass_params__.frozen
    ]
    assert mutable_records == ["growth_history"]  # a diagnostic that training appends to


def test_parameters_set_after_fit_do_not_affect_saved_predictions():
    x, y = load_iris(return_X_y=True)
    model = FuzzyNeuralClassifier(epochs=3, random_state=0).fit(x, y)
    expected = model.predict_proba(x)
    save(model.set_params(aggregation="sum", recipe="paper"), "m.dbc")
    np.testing.assert_array_equal(load("m.dbc").predict_proba(x), expected)
