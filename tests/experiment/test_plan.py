from pathlib import Path

import pytest

from dbcascade.experiment.loading import load_experiment
from dbcascade.experiment.plan import make_plan
from dbcascade.experiment.retained_trials import RetainedTrials
from tests.experiment.helpers import RUN_DIRECTORY


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ({"protocl": "kfold"}, "nearest is 'protocol'"),
        ({"protocol": "official"}, "no official split"),
        ({"metric": "roc"}, "nearest is 'roc_auc'"),
        ({"metric": "rmse"}, "'rmse' does not apply to classification"),
        ({"reference": "logistc"}, "nearest is 'logistic'"),
        ({"models": ["cascad"]}, "nearest is 'cascade'"),
        ({"models": [{"kind": "cascade", "params": {"epsilom": 1}}]}, "nearest is 'epsilon'"),
        ({"models": [{"kind": "cascade", "grid": {"width": [5, -1]}}]}, "width is -1"),
        ({"models": [{"kind": "dbn", "params": {"augment": True}}]}, "need image_shape"),
        ({"models": [{"kind": "brb", "tune": 3}]}, "no built-in search space"),
        ({"models": [{"kind": "mlp", "tune": 3, "grid": {"alpha": [1]}}]}, "not both"),
        ({"models": ["os.system"]}, "unknown model kind"),
        ({"models": ["dbn", "dbn"]}, "two models"),
        ({"datasets": ["irs"]}, "nearest is 'iris'"),
        ({"datasets": [{"path": "none.csv", "target": "y"}]}, "no such file"),
        ({"datasets": ["iris", "multimodal"], "models": ["gbdt"]}, "regression (multimodal)"),
    ],
)
def test_invalid_experiment_is_rejected_before_training(cli, experiment, config, expected_message):
    [error_line] = cli("run", experiment(**config), expect=2).err.splitlines()
    assert expected_message in error_line
    assert "study.yaml" in error_line
    assert not RUN_DIRECTORY.exists()


def test_trial_seed_depends_only_on_experiment_seed_and_split():
    def collect_seeds(seed):
        models = ["logistic", {"kind": "gbdt", "name": "renamed"}]
        config = {"seed": seed, "datasets": ["iris"], "models": models, "protocol": "kfold"}
        plan = make_plan(load_experiment(config, {}), Path(), {}, RetainedTrials())
        return [trial.seed for trial in plan.trials]

    seeds = collect_seeds(0)
    assert seeds[:5] == seeds[5:]
    assert len({*seeds, *collect_seeds(1)}) == 10


@pytest.mark.parametrize(("protocol", "expected_row_count"), [("kfold", 50), ("official", 90)])
def test_max_rows_includes_predefined_test_rows_unless_official(
    churn, protocol, expected_row_count
):
    churn[:200].to_csv("train.csv", index=False)
    churn[200:].to_csv("test.csv", index=False)
    dataset = {"path": "train.csv", "test_path": "test.csv", "target": "churned", "max_rows": 50}
    config = {"datasets": [dataset | {"protocol": protocol}], "models": ["logistic"]}
    plan = make_plan(load_experiment(config, {}), Path(), {}, RetainedTrials())
    assert len(plan.datasets["train"].labels) == expected_row_count
