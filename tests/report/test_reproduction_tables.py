"""The tables of a reproduction page, from hand-written trial records."""

from types import SimpleNamespace

from dbcascade.report.reproduction_tables import (
    build_depth_table,
    build_growth_table,
    build_time_table,
)


def make_results(trials_by_model, published_seconds=None):
    model_configs = [
        {"name": model, "published": {"fit_seconds": {"data": seconds}}}
        for model, seconds in (published_seconds or {}).items()
    ]
    return SimpleNamespace(
        finished_trials={("data", model): trials for model, trials in trials_by_model.items()},
        manifest={"config": {"models": model_configs}},
    )


def make_timed_trial(fit_seconds, box_seconds=(), threads=1):
    boxes = [{"seconds": seconds} for seconds in box_seconds]
    return {
        "fit_seconds": fit_seconds,
        "predict_seconds": fit_seconds**2,
        "threads": threads,
        "local_models": boxes,
    }


def test_times_are_divided_by_the_mean_of_the_reference():
    trials_by_model = {
        "single": [make_timed_trial(1), make_timed_trial(3)],
        "sequential": [make_timed_trial(10, [2, 3, 4])],
        "threaded": [make_timed_trial(5, [2, 3, 4], threads=3)],
    }
    results = make_results(trials_by_model, {"single": 50, "sequential": 45})
    assert build_time_table(results, "single").rows == [
        ["data", "sequential", "0.90", "5.00", "2.50", "20.00"],
        ["data", "threaded", "–", "2.50", "–", "5.00"],
    ]


def test_time_table_omits_empty_columns_and_needs_a_finished_reference():
    results = make_results({"first": [make_timed_trial(1)], "second": [make_timed_trial(2)]})
    assert build_time_table(results, "first").header[2:] == ["Fit", "Predict"]
    assert build_time_table(results, "failed").rows == []


def test_best_depth_is_selected_in_each_split():
    trials = [{"depth_accuracies": [0.5, 0.7]}, {"depth_accuracies": [0.8, 0.4]}]
    results = make_results({"deep": trials, "flat": [{"depth_accuracies": [0.1]}], "other": [{}]})
    assert build_depth_table(results).rows == [
        ["data", "deep", "65.00", "55.00", "75.00"],
        ["data", "flat", "10.00", "–", "10.00"],
    ]


def test_pruned_fraction_of_a_round_is_relative_to_the_width_before_it():
    layer = {"pruning": [[[10, 0.5], [100, 0.9]], [[10, 0.5], [80, 0.9]]], "units": 72}
    results = make_results({"dynamic": [{"growth": [layer], "widths": [72, 10]}]})
    assert build_growth_table(results).rows == [
        ["data", "dynamic", "100", "72-10", "20%", "10%", "28%"]
    ]
