from pathlib import Path

import pytest

from dbcascade.datasets.catalog import EXPERIMENTS_DIRECTORY
from dbcascade.experiment.loading import load_experiment
from dbcascade.models.registry import get_parameter_names
from tests.experiment.helpers import CHURN_DATASET

NESTED_ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{f'*a{level},' * 9}]\n" for level in range(9)
)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    "path",
    [*EXPERIMENTS_DIRECTORY.glob("*.yaml"), *EXPERIMENTS_DIRECTORY.glob("papers/*/*.yaml")],
    ids=lambda path: path.stem,
)
def test_bundled_experiment_is_valid(path, full):
    for model in load_experiment(path, {}, full=full).models:
        for overrides in [{}, *model.by_dataset.values()]:
            assert set(model.params | model.grid | overrides) <= get_parameter_names(model.kind)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("a: [", "not valid YAML"),
        ("seed: 1\nseed: 2", "duplicate key 'seed'"),
        ("#" * (2**20 + 1), "at most 1 MB"),
        (NESTED_ALIASES, "aliases"),
    ],
    ids=["syntax", "duplicate_key", "size", "aliases"],
)
def test_run_rejects_invalid_yaml(cli, text, expected_message):
    Path("invalid.yaml").write_text(text)
    assert expected_message in cli("run", "invalid.yaml", expect=2).err


@pytest.mark.parametrize(
    ("settings", "expected_metric", "expected_params"),
    [
        ({}, "macro_f1", {}),
        ({"metric": "macro_f1"}, "macro_f1", {"metric": "macro_f1"}),
        ({"metric": "roc_auc"}, "roc_auc", {}),
        ({"metric": "neg_log_loss"}, "neg_log_loss", {}),
        ({"metric": max}, max, {}),
    ],
)
def test_only_set_metric_changes_models_that_support_it(settings, expected_metric, expected_params):
    config = {"datasets": ["iris"], "models": ["cascade", "xgboost"], "metric": "macro_f1"}
    experiment = load_experiment(config, settings)
    assert experiment.metric == expected_metric
    assert [model.params for model in experiment.models] == [expected_params] * 2


def test_set_parameter_replaces_its_grid_and_dataset_values():
    model = {"kind": "logistic", "grid": {"C": [1, 2]}, "by_dataset": {"iris": {"C": 3}}}
    [loaded] = load_experiment({"datasets": ["iris"], "models": [model]}, {"logistic.C": 4}).models
    assert (loaded.params, loaded.grid, loaded.by_dataset) == ({"C": 4}, {}, {"iris": {}})


@pytest.mark.usefixtures("quick_runs")
def test_set_keep_applies_to_dataset_files(cli, experiment, churn):
    churn.to_csv("t.csv", index=False)
    path = experiment(datasets=[CHURN_DATASET], models=["gbdt"])
    assert "customer_id" in cli("run", path, "--out", "a").err
    assert "customer_id" not in cli("run", path, "--out", "b", "--set", "keep=customer_id").err
