"""The tables that only a reproduction page has: relative times, depths, and growth by seed."""

import numpy as np
import pandas as pd

from dbcascade.experiment.results import Results
from dbcascade.experiment.run_directory import TrialRecord
from dbcascade.metrics.definitions import METRICS, MISSING_PLACEHOLDER
from dbcascade.report.document import Table

_format_percentage = METRICS["accuracy"].format_value


def build_time_table(results: Results, reference: str) -> Table:
    """Return each model's times divided by those of `reference`. Empty columns are omitted."""
    seconds = _collect_mean_seconds(results)
    ratios = {}
    for dataset, model in seconds:
        if model != reference and (dataset, reference) in seconds:
            divisors = seconds[dataset, reference].copy()
            divisors["Fit, one core per box"] = divisors["Fit"]
            ratios[dataset, model] = seconds[dataset, model] / divisors
    table = pd.DataFrame(ratios.values()).dropna(axis=1, how="all")
    rows = [
        [*labels, *map(_format_ratio, values)]
        for labels, values in zip(ratios, table.to_numpy(), strict=True)
    ]
    return Table("times", ["Dataset", "Model", *table.columns], rows, n_label_columns=2)


def _collect_mean_seconds(results: Results) -> dict[tuple[str, str], pd.Series]:
    """Return the published time and the mean measured times, by dataset and model."""
    published = {
        (dataset, model_config["name"] or model_config["kind"]): seconds
        for model_config in results.manifest["config"]["models"]
        for dataset, seconds in model_config["published"].get("fit_seconds", {}).items()
    }
    return {
        key: pd.DataFrame(
            {
                "Published": published.get(key, np.nan),
                "Fit": trial["fit_seconds"],
                "Fit, one core per box": _estimate_parallel_seconds(trial),
                "Predict": trial["predict_seconds"],
            }
            for trial in trials
        ).mean()
        for key, trials in results.finished_trials.items()
    }


def _estimate_parallel_seconds(trial: TrialRecord) -> float:
    """Return the fit time of a fuzzy ensemble if each box had its own core, or NaN.

    The estimate requires that the boxes were trained sequentially.
    """
    box_seconds = [box["seconds"] for box in trial.get("local_models", [])]
    if len(box_seconds) < 2 or trial["threads"] > 1:
        return np.nan
    return trial["fit_seconds"] - sum(box_seconds) + max(box_seconds)


def _format_ratio(ratio: float) -> str:
    if np.isnan(ratio):
        return MISSING_PLACEHOLDER
    if ratio < 0.001:
        return "under 0.001"
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.3f}"


def build_depth_table(results: Results) -> Table:
    """Return the mean test accuracy of each cascade depth, and of the best depth of each split."""
    accuracies = {
        key: np.array([trial["depth_accuracies"] for trial in trials])  # (n_splits, n_depths)
        for key, trials in results.finished_trials.items()
        if "depth_accuracies" in trials[0]
    }
    max_depth = max((values.shape[1] for values in accuracies.values()), default=0)
    rows = []
    for labels, values in accuracies.items():
        cells = list(map(_format_percentage, values.mean(axis=0)))
        cells += [MISSING_PLACEHOLDER] * (max_depth - len(cells))
        rows.append([*labels, *cells, _format_percentage(values.max(axis=1).mean())])
    depth_titles = [f"Depth {depth}" for depth in range(1, max_depth + 1)]
    header = ["Dataset", "Model", *depth_titles, "Best of each split"]
    return Table("depths", header, rows, n_label_columns=2)


def build_growth_table(results: Results) -> Table:
    """Return each dynamic DBN's widths by seed, and the pruned fractions of its first layer."""
    rows = []
    for labels, trials in results.finished_trials.items():
        # The last candidate of a pruning round is the width before that round.
        first_layers = [trial["growth"][0] for trial in trials]
        grown, intermediate, final = np.array(
            [
                [*(curve[-1][0] for curve in layer["pruning"]), layer["units"]]
                for layer in first_layers
            ]
        ).T
        kept_fractions = [intermediate / grown, final / intermediate, final / grown]
        rows.append(
            [
                *labels,
                ", ".join(f"{width:.0f}" for width in grown),
                ", ".join("-".join(map(str, trial["widths"])) for trial in trials),
                *(f"{1 - fractions.mean():.0%}" for fractions in kept_fractions),
            ]
        )
    header = ["Dataset", "Model", "Units grown, by seed", "Final widths, by seed"]
    header += ["Pruned, round 1", "Pruned, round 2", "Pruned, total"]
    return Table("growth", header, rows, n_label_columns=4)
