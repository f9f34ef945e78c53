"""Seeded synthetic datasets for the speed and decision benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_classification

SEED = 7
MIN_ROWS_PER_CLASS_FOR_TWO_CLUSTERS = 250  # with fewer, every model would score at chance
VOCABULARY_SIZE = 5000


def make_numeric_table(n_rows: int, n_columns: int, n_classes: int = 2) -> pd.DataFrame:
    """Generate the feature columns "x0", "x1", ... and the class column "y"."""
    has_two_clusters = n_rows >= MIN_ROWS_PER_CLASS_FOR_TWO_CLUSTERS * n_classes
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=min(20, n_columns // 2),
        n_clusters_per_class=2 if has_two_clusters else 1,
        n_classes=n_classes,
        random_state=SEED,
    )
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)


def make_text_dataset(
    n_rows: int, n_columns: int, n_classes: int, n_words: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate numeric columns, and a text column whose first word depends weakly on the class."""
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=8,
        n_classes=n_classes,
        n_clusters_per_class=1,
        random_state=SEED,
    )
    word_ids = np.random.default_rng(SEED).zipf(1.3, (n_rows, n_words)) % VOCABULARY_SIZE
    word_ids[:, 0] += y
    documents = [" ".join(f"word{word_id}" for word_id in row) for row in word_ids]
    return pd.DataFrame(X).add_prefix("x").assign(text=documents), y


def make_imbalanced_dataset(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate 6 features and a boolean target that is true for about a tenth of the rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    probabilities = expit(2 * X[:, 0] + X[:, 1] * X[:, 2] - 3.7)
    return X, rng.random(n_rows) < probabilities
