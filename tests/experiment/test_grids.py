import pytest
from sklearn.svm import SVC

from dbcascade import InputError, run_experiment
from dbcascade.experiment.comparisons import compare_models
from tests.experiment.helpers import (
    RUN_DIRECTORY,
    SYNTHETIC_DATASET,
    read_report,
    read_table,
    write_synthetic_dataset,
)


@pytest.mark.usefixtures("quick_runs")
def test_grid_is_compared_by_validation_and_not_by_best_test_score(experiment):
    write_synthetic_dataset(lambda features, noise: noise > 0, n_rows=120)
    grid = {
        "kind": "gbdt",
        "params": {"n_estimators": 5},
        "grid": {"min_child_samples": [1, 5, 15]},
    }
    models = [grid, "logistic"]
    path = experiment(datasets=[SYNTHETIC_DATASET], models=models, protocol={"repeats": 3})
    all_variants = run_experiment(path, jobs=1)
    selected = run_experiment(path, settings={"select": "validation"}, out="selected", jobs=1)
    score = selected.summary["accuracy"][0]
    assert all_variants.get_compared_scores("t")["gbdt (by validation)"] == pytest.approx(score)
    assert score != pytest.approx(all_variants.summary["accuracy"][:3].max())
    assert compare_models(all_variants)["t"][0].p_value == compare_models(selected)["t"][0].p_value
    unranked = run_experiment(path, settings={"select": "none"}, jobs=1)
    assert unranked.get_compared_scores("t").index.tolist() == ["logistic"]


def test_report_marks_grid_scores_as_optimistic_unless_validation_selects(cli, experiment):
    path = experiment(models=[{"kind": "logistic", "grid": {"C": [1e-6, 10]}}])
    cli("run", path, "--jobs", 1)
    expected_models = ["logistic (C=1e-06)", "logistic (C=10)", "logistic (by validation)"]
    for name in ("summary.csv", "trials.csv", "f1.csv"):
        assert read_table(name)["model"].unique().tolist() == expected_models
    assert read_table("trials.csv")["selected"][2] == "logistic (C=10)"
    assert "best ranked model in bold" in read_report()
    assert "optimistic" in read_report()
    assert next(RUN_DIRECTORY.glob("figures/sweep-*.svg")).stat().st_size > 0
    cli("run", path, "--jobs", 1, "--set", "select=validation")
    assert read_table("trials.csv")["selected"].tolist() == ["logistic (C=10)"]
    assert "optimistic" not in read_report()
    assert not list(RUN_DIRECTORY.glob("figures/sweep-*"))


@pytest.mark.usefixtures("quick_runs")
def test_external_estimator_accepts_grid(experiment):
    svm = {"estimator": SVC(), "grid": {"gamma": [1000, 0.1]}}
    estimators = {"all": svm, "best": svm | {"select": "validation"}}
    trials = run_experiment(experiment(models=[]), estimators=estimators, jobs=1).trials
    assert trials["model"].tolist() == [
        "all (gamma=1000)",
        "all (gamma=0.1)",
        "all (by validation)",
        "best",
    ]
    assert trials["selected"][3] == "best (gamma=0.1)"
    assert trials["accuracy"][0] < 0.6
    assert 0.9 < trials["accuracy"][1] == trials["accuracy"][3]


def test_external_estimator_grid_rejects_unknown_parameter(experiment):
    estimators = {"svm": {"estimator": SVC(), "grid": {"gama": [1]}}}
    with pytest.raises(InputError, match="nearest is 'gamma'"):
        run_experiment(experiment(), estimators=estimators)
