"""The metrics that a run reports, with their display names and number formats."""

from math import isnan
from typing import NamedTuple

MISSING_PLACEHOLDER = "–"


def format_number(value: float, format_spec: str) -> str:
    """Format `value`, avoiding positive exponents below 1e15: 195650 rather than 1.9565e+05."""
    text = format(value, format_spec)
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e15 else text


class Metric(NamedTuple):
    """How a metric is displayed and ordered."""

    name: str  # capitalized as in the middle of a sentence
    display_scale: int  # multiplies the value for display: 100 for a percentage, otherwise 1
    format_spec: str
    greater_is_better: bool

    @classmethod
    def for_custom_score(cls, name: str, greater_is_better: bool) -> Metric:
        return cls(name, 1, ".5g", greater_is_better)

    @property
    def is_percentage(self) -> bool:
        return self.display_scale == 100

    @property
    def title(self) -> str:
        """The name as a column header or an axis label."""
        title = self.name if "_" in self.name else self.name[0].upper() + self.name[1:]
        return f"{title} (%)" if self.is_percentage else title

    @property
    def sign(self) -> int:
        """The multiplier that makes greater values better."""
        return 1 if self.greater_is_better else -1

    def format_value(self, value: float) -> str:
        if isnan(value):
            return MISSING_PLACEHOLDER
        return format_number(value * self.display_scale, self.format_spec)

    def format_phrase(self, value: float) -> str:
        """Return a phrase such as "95.00% accuracy" or "an RMSE of 1.5"."""
        if self.is_percentage:
            return f"{self.format_value(value)}% {self.name}"
        article = "an" if self.name.startswith((*"MRaeio", "f1")) else "a"
        return f"{article} {self.name} of {self.format_value(value)}"


METRICS = {
    "accuracy": Metric("accuracy", 100, ".2f", True),
    "macro_f1": Metric("macro F1", 100, ".2f", True),
    "weighted_f1": Metric("weighted F1", 100, ".2f", True),
    "balanced_accuracy": Metric("balanced accuracy", 100, ".2f", True),
    "mcc": Metric("MCC", 1, ".4f", True),
    "roc_auc": Metric("ROC AUC", 1, ".4f", True),
    "pr_auc": Metric("PR AUC", 1, ".4f", True),
    "log_loss": Metric("log-loss", 1, ".4f", False),
    "rmse": Metric("RMSE", 1, ".5g", False),
    "mse": Metric("MSE", 1, ".5g", False),
    "mae": Metric("MAE", 1, ".5g", False),
    "r2": Metric("R²", 1, ".4f", True),
    "pearson": Metric("Pearson r", 1, ".4f", True),
    "poisson_deviance": Metric("Poisson deviance", 1, ".5g", False),
    "pinball_loss": Metric("pinball loss", 1, ".5g", False),
    "fit_seconds": Metric("fit time (s)", 1, ".2f", False),
    "predict_seconds": Metric("prediction time (s)", 1, ".3f", False),
    "peak_memory_mb": Metric("peak memory (MB)", 1, ".1f", False),
}
LABEL_METRICS = ["accuracy", "macro_f1", "weighted_f1", "balanced_accuracy", "mcc"]
PROBABILITY_METRICS = ["roc_auc", "pr_auc", "log_loss"]
# The first metric of a task is its default for ranking models and for significance tests.
METRICS_BY_TASK = {
    "classification": LABEL_METRICS + PROBABILITY_METRICS,
    "regression": ["rmse", "mse", "mae", "r2", "pearson"],
}
BUILT_IN_METRICS = [name for names in METRICS_BY_TASK.values() for name in names]
TIME_METRICS = ["fit_seconds", "predict_seconds"]
RESOURCE_METRICS = [*TIME_METRICS, "peak_memory_mb"]
