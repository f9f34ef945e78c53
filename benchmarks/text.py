"""The cascade against logistic regression on TF-IDF features: `python -m benchmarks.text`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import resample

from benchmarks.pages import RESULTS_PAGE
from benchmarks.timing import time_call
from dbcascade import DeepBeliefCascadeClassifier
from dbcascade.datasets.catalog import DATA_DIRECTORY_VARIABLE, find_local_file
from dbcascade.datasets.loading import load_dataset
from dbcascade.report.document import Table

TEXT_DATASETS = ["sms_spam", "app_reviews"]
SAMPLE_ROWS = 300
N_SAMPLES = 10


def build_tfidf_pipeline(text_column: str) -> Pipeline:
    shared_params = {"sublinear_tf": True, "min_df": 2}
    word_ngrams = TfidfVectorizer(ngram_range=(1, 2), **shared_params)
    character_ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared_params)
    features = make_column_transformer((word_ngrams, text_column), (character_ngrams, text_column))
    return make_pipeline(features, LogisticRegression(alpha=0.1, max_iter=1000))


def split_dataset(dataset_name: str) -> tuple[str, list[Any]]:
    """Return the only text column of a binary dataset, and its `train_test_split`."""
    dataset = load_dataset(dataset_name)
    [text_column] = [
        column for column, column_type in dataset.column_types.items() if column_type == "text"
    ]
    X, y = dataset.table.fillna({text_column: ""}), dataset.labels
    return text_column, train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)


def measure_model(model: Any, X_train: Any, X_test: Any, y_train: Any, y_test: Any) -> list[float]:
    """Return the test rows' 1 - AUC, and the fit time in seconds."""
    fit_seconds = time_call(partial(model.fit, X_train, y_train))
    return [1 - roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]), fit_seconds]


def measure_dataset(dataset_name: str) -> Iterator[list[str]]:
    """Yield one table row for each training size and model, averaged over the samples."""
    text_column, (X_train, X_test, y_train, y_test) = split_dataset(dataset_name)
    models = {
        "TF-IDF": build_tfidf_pipeline(text_column),
        "dbcascade": DeepBeliefCascadeClassifier(random_state=0),
        "dbcascade, fast": DeepBeliefCascadeClassifier(preset="fast", random_state=0),
    }
    draw_sample = partial(resample, n_samples=SAMPLE_ROWS, replace=False, stratify=y_train)
    small_samples = [draw_sample(X_train, y_train, random_state=seed) for seed in range(N_SAMPLES)]
    for samples in (small_samples, [(X_train, y_train)]):
        results = {
            title: np.mean([measure_model(model, X, X_test, y, y_test) for X, y in samples], axis=0)
            for title, model in models.items()
        }
        n_rows = len(samples[0][1])
        for title, (error, fit_seconds) in results.items():
            ratio = error / results["TF-IDF"][0]
            scores = [f"{error:.4f}", f"{ratio:.2f}", f"{fit_seconds:.1f}"]
            yield [dataset_name, f"{n_rows:,}", title, *scores]


def main() -> None:
    missing_names = [name for name in TEXT_DATASETS if not find_local_file(name)]
    if missing_names:
        print(f"not run: {', '.join(missing_names)} not found in {DATA_DIRECTORY_VARIABLE}")
        return
    rows = [row for name in TEXT_DATASETS for row in measure_dataset(name)]
    header = ["Dataset", "Training rows", "Model", "1 - AUC", "Ratio to TF-IDF", "Fit (s)"]
    table = Table("", header, rows, n_label_columns=3)
    RESULTS_PAGE.write_section("text", "python -m benchmarks.text", [table])


if __name__ == "__main__":
    main()
