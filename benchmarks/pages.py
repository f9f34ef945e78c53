"""The generated benchmark pages in docs/, which are updated one section at a time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dbcascade.experiment.manifest import get_processor_name
from dbcascade.report.document import Block, Bold, Table
from dbcascade.report.markdown import render_markdown
from dbcascade.utils.threads import resolve_n_jobs

NOT_RUN = "not run"
SECTION_PATTERN = re.compile(r"(?ms)^## (.*?)\n\n(.*?)\n*(?=^## |\Z)")


@dataclass(frozen=True)
class Page:
    """A Markdown page whose sections are produced by separate benchmark commands."""

    path: Path
    introduction: str
    section_titles: dict[str, str]  # by section name, in page order

    def write_section(self, name: str, command: str, blocks: Iterable[Block]) -> None:
        """Print the section `name` and replace it in the page, keeping the other sections.

        Each section records its own `command` and hardware, since sections are run separately.
        """
        hardware = f"{resolve_n_jobs(None)} cores of an {get_processor_name()}"
        body = render_markdown(list(blocks)).strip()
        print(body, end="\n\n")

        sections = {}
        if self.path.exists():
            sections = dict(SECTION_PATTERN.findall(self.path.read_text(encoding="utf-8")))
        sections[self.section_titles[name]] = f"Measured with `{command}` on {hardware}.\n\n{body}"
        parts = [self.introduction]
        for title in self.section_titles.values():
            if title in sections:
                parts.append(f"## {title}\n\n{sections[title]}")
        self.path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


# The paths are resolved on import, because the speed benchmarks change the working directory.
RESULTS_PAGE = Page(
    Path("docs/benchmark-results.md").resolve(),
    "# Benchmark results\n\n"
    "[Benchmark method](benchmark-method.md) describes the datasets, models and metrics, and\n"
    "lists the rows that were measured in separate runs.",
    {
        "arena": "TabArena datasets",
        "direct": "Direct comparison",
        "ablations": "Ablations and presets",
        "temporal": "Later rows",
        "grouped": "Unseen groups",
        "regression": "Losses, monotonic constraints and wrong targets",
        "classic": "Classic datasets",
        "text": "Text",
        "images": "Images",
        "decisions": "Decision thresholds, intervals and explanations",
    },
)
SPEED_PAGE = Page(
    Path("docs/benchmark-speed.md").resolve(),
    "# Speed and memory benchmarks\n\n"
    "Compare times only within one table; see [Benchmark method](benchmark-method.md#timing).\n"
    "No default was tuned on the synthetic datasets.",
    {
        "components": "Components",
        "kinds": "Model kinds and commands",
        "scaling": "Scaling with dataset size",
        "large": "Many rows or classes",
        "wide": "Many columns",
        "limits": "Time limits",
        "prediction": "Prediction",
        "rules": "Belief rule bases versus desdeo-brb",
        "dynamic": "Dynamic DBN versus a grid of fixed-size DBNs",
    },
)


def build_dataset_table(
    fits: pd.DataFrame,
    dataset_names: Sequence[str],
    model_titles: Sequence[str],
    column: str,
    decimals: int,
) -> Table:
    """Tabulate the mean of `column` by dataset and model, with each row's minimum in bold."""
    means = fits.pivot_table(column, "dataset", "model")
    means = means.reindex(index=dataset_names, columns=model_titles).round(decimals)
    rows = []
    for dataset_name, scores in means.iterrows():
        row = [str(dataset_name)]
        for score in scores:
            text = NOT_RUN if np.isnan(score) else f"{score:.{decimals}f}"
            row.append(Bold(text) if score == scores.min() else text)
        rows.append(row)
    return Table("", ["Dataset", *model_titles], rows)


def pair_fits(fits: pd.DataFrame, title: str, reference_title: str) -> pd.DataFrame:
    """Join the fits of two models on dataset and split.

    The columns of the model `reference_title` get the suffix "_reference".
    """
    model_fits = fits[fits["model"] == title]
    reference_fits = fits[fits["model"] == reference_title]
    return model_fits.merge(reference_fits, on=["dataset", "split"], suffixes=("", "_reference"))


def compute_fit_time_ratio(pairs: pd.DataFrame) -> float:
    """Divide the total fit time of a model by that of its reference, or return NaN if empty."""
    if pairs.empty:
        return np.nan
    return pairs["fit_seconds"].sum() / pairs["fit_seconds_reference"].sum()
