import numpy as np
import pytest

from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.model_selection.schemes import TimeScheme
from dbcascade.utils.errors import InputError
from tests.model_selection.helpers import write_dataset


def make_splits(times, protocol, groups=None):
    columns = {"x": np.arange(len(times)) / 7}
    if groups is None:
        dataset = write_dataset(columns)
    else:
        dataset = write_dataset(columns | {"g": groups}, group="cg")
    return make_protocol_splits(dataset, Protocol(**protocol), 0, TimeScheme("day", times))


@pytest.mark.parametrize(
    ("protocol", "expected_test_starts"),
    [
        ({"kind": "rolling", "folds": 3}, [30, 40, 50]),
        ({"kind": "kfold", "folds": 3, "time_order": True}, [15, 30, 45]),
        ({"kind": "holdout", "time_order": True}, [42]),
    ],
)
def test_forward_splits_follow_times_and_skip_missing_times(protocol, expected_test_starts):
    times = np.random.default_rng(0).permutation(np.r_[np.arange(180) // 3, [np.nan] * 5])
    splits = make_splits(times, protocol)
    stops = [*expected_test_starts[1:], 60]
    for split, start, stop in zip(splits, expected_test_starts, stops, strict=True):
        assert times[split.train].tolist() == np.arange(start).repeat(3).tolist()
        assert times[split.test].tolist() == np.arange(start, stop).repeat(3).tolist()


@pytest.mark.parametrize("counts", [[5, 5, 5, 5], [90, 1, 1, 1], [1, 1, 1, 90], [1, 90, 1, 1]])
def test_rolling_gives_every_fold_a_time_despite_ties(counts):
    times = np.arange(4.0).repeat(counts)
    splits = make_splits(times, {"kind": "rolling", "folds": 3})
    assert [sorted(split.test) for split in splits] == [
        np.flatnonzero(times == time).tolist() for time in (1, 2, 3)
    ]


def test_rolling_rejects_too_few_distinct_times():
    with pytest.raises(InputError, match="'day' has 5 distinct values; expected at least 6"):
        make_splits(np.arange(40.0) % 5, {"kind": "rolling"})


def test_rolling_tests_only_new_groups():
    times = np.arange(60.0)
    splits = make_splits(times, {"kind": "rolling", "folds": 2}, groups=np.arange(60) // 4)
    assert [(train[-1], test[0], test[-1]) for train, test in splits] == [
        (29, 32, 44),
        (44, 48, 59),
    ]
    with pytest.raises(InputError, match="omit group"):
        make_splits(times, {"kind": "rolling"}, groups=np.arange(60) % 4)


def test_time_order_orders_whole_groups_by_first_time():
    times = np.arange(40.0)[::-1]
    [split] = make_splits(times, {"time_order": True}, groups=np.arange(40) // 4)
    assert sorted(split.test) == list(range(12))
    assert sorted(split.train) == list(range(12, 40))
