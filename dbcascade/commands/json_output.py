"""The objects that `--json` prints. docs/pipelines.md documents their keys."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from dbcascade.base.decision import ThresholdRule
from dbcascade.persistence.description import ModelDescription
from dbcascade.schema.schema import Schema

if TYPE_CHECKING:  # these import scikit-learn, which `inspect` needs only with a table
    from dbcascade.base.estimator import TableEstimator
    from dbcascade.commands.fit import FitJob
    from dbcascade.commands.inspect import Inspection
    from dbcascade.inspection.drift import Drift
    from dbcascade.inspection.table_check import TableCheck, TableScores
    from dbcascade.model_selection.estimates import Estimate

_SCORE_KEYS = [
    *("scores", "score_intervals", "metric", "versus_estimate", "goal", "coverage"),
    *("time_column", "periods", "permutation_importances"),
]
_COLUMN_DRIFT_KEYS = ["has_drifted", "importance", "condition", "fraction", "training_fraction"]


def build_fit_json(
    job: FitJob, model: TableEstimator, estimates: list[Estimate], warnings: list[str]
) -> dict[str, Any]:
    caveats = list(filter(None, [estimates[0].verdict, *estimates[0].caveats])) if estimates else []
    estimate_objects = list(map(build_estimate_json, estimates))
    description = ModelDescription.from_estimator(model)
    return _build_model_json(model.schema_, model.predictor_, description) | {
        "file": str(job.output_path),
        "rows": len(job.dataset.labels),
        "estimate": estimate_objects[0] if estimates else None,
        "estimates": estimate_objects,
        "notes": job.dataset.messages + job.describe_structure() + caveats + warnings,
    }


def build_inspect_json(inspection: Inspection, check: TableCheck | None) -> dict[str, Any]:
    model_file = inspection.model_file
    estimates = model_file.training.estimates if model_file.training else []
    importances, layers = inspection.importances, inspection.layers
    return _build_model_json(model_file.schema, model_file.predictor, inspection.description) | {
        "trained": model_file.training.date if model_file.training else None,
        "estimate": estimates[0] if estimates else None,
        "estimates": estimates,
        "facts": inspection.metadata,
        "importances": None if importances is None else importances.to_dict(),
        "layers": None if layers is None else layers.to_dict("records"),
        "rules": inspection.rules,
        "table": _build_table_json(check) if check else None,
    }


def _build_model_json(
    schema: Schema, predictor: Any, description: ModelDescription
) -> dict[str, Any]:
    """Return the keys that `fit` and `inspect` share."""
    decision_rule = getattr(predictor, "decision", None)
    image_shape = description.image_shape
    return {
        "estimator": description.estimator_name,
        "task": "regression" if schema.target.classes is None else "classification",
        "target": schema.target.name,
        "classes": schema.target.classes,
        "weight_column": schema.weight_column,
        "columns": {} if image_shape else schema.column_types,
        "image_shape": image_shape,
        "set_aside": schema.excluded_columns,
        "threshold": decision_rule.threshold if isinstance(decision_rule, ThresholdRule) else None,
    }


def build_estimate_json(estimate: Estimate) -> dict[str, Any]:
    decisions = None
    if estimate.operating_points:
        decisions = {
            "positive": estimate.class_recalls[estimate.operating_points.positive].label,
            "rule": estimate.operating_points.rule._asdict(),
            "thresholds": [point._asdict() for point in estimate.operating_points.thresholds],
        }
    return {
        "split": estimate.split,
        "method": estimate.method,
        "goal": estimate.goal,
        "metric": next(iter(estimate.metrics)),
        "scores": {
            model_name: {metric: interval._asdict() for metric, interval in scores.items()}
            for model_name, scores in estimate.scores.items()
        },
        "roc_auc": estimate.roc_auc,
        "classes": list(map(asdict, estimate.class_recalls)),
        "decisions": decisions,
        "mean_costs": {
            model_name: scores["mean_cost"].value
            for model_name, scores in estimate.scores.items()
            if "mean_cost" in scores
        },
    }


def _build_table_json(check: TableCheck) -> dict[str, Any]:
    drift_messages = check.drift.format_messages() if check.drift else []
    return {
        "rows": check.scores.n_rows if check.scores else check.n_rows,
        **(_build_scores_json(check.scores) if check.scores else dict.fromkeys(_SCORE_KEYS)),
        "drift": _build_drift_json(check.drift) if check.drift else None,
        "notes": drift_messages + check.messages,
    }


def _build_scores_json(scores: TableScores) -> dict[str, Any]:
    goal = {
        "description": scores.goal,
        "minima": scores.minima,
        "status": scores.compare_with_goal(),
    }
    return {
        "scores": {name: interval.value for name, interval in scores.scores.items()},
        "score_intervals": {name: interval._asdict() for name, interval in scores.scores.items()},
        "metric": scores.main_metric,
        "versus_estimate": scores.compare_with_estimate(),
        "goal": goal if scores.goal else None,
        "coverage": scores.coverage,
        "time_column": scores.time_column,
        "periods": [
            {"period": period, "rows": n_rows, "scores": period_scores, "coverage": coverage}
            for period, n_rows, period_scores, coverage in scores.periods
        ],
        "permutation_importances": scores.importances.to_dict("index"),
    }


def _build_drift_json(drift: Drift) -> dict[str, Any]:
    return {
        "has_drifted": bool(drift.format_messages()),
        "predictions": asdict(drift.predictions),
        "columns": {
            column.name: {key: getattr(column, key) for key in _COLUMN_DRIFT_KEYS}
            for column in drift.columns
        },
    }
