import pytest

from dbcascade.metrics.definitions import METRICS


@pytest.mark.parametrize(
    ("metric", "value", "expected"),
    [
        ("accuracy", 0.95, "95.00% accuracy"),
        ("rmse", 195650.0, "an RMSE of 195650"),
        ("rmse", 2e20, "an RMSE of 2e+20"),
        ("log_loss", float("nan"), "a log-loss of –"),
    ],
)
def test_format_phrase_scales_and_formats_value(metric, value, expected):
    assert METRICS[metric].format_phrase(value) == expected
