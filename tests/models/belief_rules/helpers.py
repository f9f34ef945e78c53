"""Rule bases and datasets for the belief rule base tests."""

import numpy as np

from dbcascade.datasets.catalog import EXPERIMENTS_DIRECTORY
from dbcascade.models.belief_rules.rule_base import RuleBase

MULTIMODAL_RULES_PATH = EXPERIMENTS_DIRECTORY / "papers/brb/rules/multimodal.yaml"
EXAMPLE_RULE_BASE = RuleBase(
    columns=np.arange(2),
    reference_values=[np.array([0.0, 10]), np.array([0.0, 1, 3])],
    attribute_weights=np.array([0.8, 0.4]),
    rule_weights=np.array([1, 0.5, 0.8, 0.3, 0.9, 0.6]),
    beliefs=np.array(
        [[1, 0, 0], [0.6, 0.3, 0], [0.2, 0.5, 0.3], [0.1, 0.7, 0.1], [0, 0.4, 0.6], [0, 0, 0.8]]
    ),
    utilities=np.array([0.0, 5, 20]),
)


def make_multimodal_data(n_rows):
    """Return `X` and `y` of the paper's multimodal function."""
    x = np.linspace(-5, 5, n_rows)
    return x[:, None], np.exp(-((x - 2) ** 2)) + 0.5 * np.exp(-((x + 2) ** 2))


def sample_example_inputs(rng, n_rows):
    """Return inputs for `EXAMPLE_RULE_BASE`, with missing and out-of-range values."""
    X = rng.uniform([-2, -1], [12, 4], (n_rows, 2))
    return np.where(rng.random(X.shape) < 0.2, np.nan, X)
