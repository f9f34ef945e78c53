"""The section of the results page for the image datasets."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.suite import IMAGE_DATASETS, plan_fits
from dbcascade.report.document import Block, Heading, Table

HEADER = ["Model", "Error (%)", "By seed", "Fit (s)", "Predict (s)", "Peak memory (GB)"]


def _format_row(title: str, model_fits: pd.DataFrame) -> list[str]:
    return [
        title,
        f"{model_fits['error'].mean():.2f}",
        ", ".join(f"{error:.2f}" for error in model_fits["error"]),
        f"{model_fits['fit_seconds'].mean():.0f}",
        f"{model_fits['predict_seconds'].mean():.1f}",
        f"{model_fits['peak_memory_gb'].max():.2f}",
    ]


def build_image_blocks(fits: pd.DataFrame) -> Iterator[Block]:
    for dataset_name in IMAGE_DATASETS:
        dataset_fits = fits[fits["dataset"] == dataset_name]
        rows = []
        missing_titles = []
        for model, _ in plan_fits(dataset_name):
            model_fits = dataset_fits[dataset_fits["model"] == model.title]
            if model_fits.empty:
                missing_titles.append(model.title)
            else:
                rows.append(_format_row(model.title, model_fits))
        yield Heading(dataset_name, 3)
        if rows:
            yield Table("", HEADER, rows)
        if missing_titles:
            yield f"Not run: {'; '.join(missing_titles)}."
