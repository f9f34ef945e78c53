import numpy as np
import pytest

from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from dbcascade.utils.errors import InputError
from tests.model_selection.helpers import write_dataset


@pytest.mark.parametrize("kind", ["holdout", "kfold"])
def test_time_order_preserves_row_order_despite_duplicates(kind):
    dataset = write_dataset(np.tile(np.random.default_rng(0).normal(size=(50, 3)), (2, 1)))
    for train, test in make_protocol_splits(dataset, Protocol(kind=kind, time_order=True), 0):
        assert [*train, *test] == list(range(test[-1] + 1))


@pytest.mark.parametrize("time_order", [False, True])
@pytest.mark.parametrize("kind", ["holdout", "kfold"])
def test_protocol_splits_do_not_divide_groups(kind, time_order):
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=100)
    y = np.where(groups == 0, 2, rng.integers(2, size=100))  # class 2 occurs in one group
    dataset = write_dataset({"x": rng.normal(size=100), "g": groups}, y, group="cg")
    protocol = Protocol(kind=kind, time_order=time_order, repeats=5)
    for train, test in make_protocol_splits(dataset, protocol, 0):
        assert len(train) > 0 and len(test) > 0
        assert set(groups[train]).isdisjoint(groups[test])


def test_kfold_rejects_fewer_groups_than_folds():
    dataset = write_dataset({"x": np.arange(40) / 7, "g": np.arange(40) % 3}, group="cg")
    with pytest.raises(InputError, match=r"has 3 groups.*needs at least 5"):
        make_protocol_splits(dataset, Protocol(kind="kfold"), 0)


def test_commands_reject_single_group(cli, experiment):
    write_dataset({"x": np.arange(40) / 7, "g": "one"})
    fit_command = ["fit", "t.csv", "-t", "y", "-o", "m.dbc", "--no-estimate"]
    run_command = ["run", experiment(datasets=[{"path": "t.csv", "target": "y"}])]
    for command in (fit_command, run_command):
        assert "one group cannot be split" in cli(*command, "--set", "group=cg", expect=2).err
