"""Compare the cascade with the slow peers on the first split of each TabArena dataset.

Datasets run from the smallest to the largest, and the results page is updated after each one. An
interrupted run resumes, and shares its cached fits with `benchmarks.run`.
"""

import argparse
import sys
from dataclasses import replace
from subprocess import CalledProcessError

import pandas as pd

from benchmarks.arena_results import build_direct_comparison_blocks
from benchmarks.fits import read_fit_records, run_missing_fits
from benchmarks.pages import RESULTS_PAGE
from benchmarks.suite import (
    AUTOGLUON,
    AUTOGLUON_TIME_FACTOR,
    BEST_CASCADE,
    CASCADE,
    CATBOOST_DATASETS,
    SLOW_PEERS,
)
from dbcascade.datasets.catalog import CATALOG

COMMAND = "python -m benchmarks.direct_comparison"
DATASETS = sorted(CATBOOST_DATASETS, key=lambda name: CATALOG[name].shape)
MODELS = [CASCADE, BEST_CASCADE, *SLOW_PEERS]


def run_dataset(dataset_name: str, titles: list[str] | None) -> None:
    """Fit the default cascade, which sets AutoGluon's time limit, then the models in `titles`."""
    run_missing_fits(dataset_name, [(CASCADE, 1)], None)
    cascade_record = next(read_fit_records(dataset_name, [(CASCADE, 1)]), None)
    if cascade_record is None:  # the dataset is unavailable
        return
    time_limit = AUTOGLUON_TIME_FACTOR * cascade_record["fit_seconds"]
    for model in MODELS:
        if model is AUTOGLUON:
            model = replace(model, params=model.params | {"time_limit": time_limit})
        try:
            run_missing_fits(dataset_name, [(model, 1)], titles)
        except CalledProcessError:
            print(f"{dataset_name}: {model.title} failed", file=sys.stderr)


def write_section() -> None:
    """Write the comparison on the datasets that every model has finished, if there are any."""
    plan = [(model, 1) for model in MODELS]
    records_by_dataset = [list(read_fit_records(name, plan)) for name in DATASETS]
    complete = [
        pd.DataFrame(records) for records in records_by_dataset if len(records) == len(plan)
    ]
    if not complete:
        print("Not run: no dataset has results for every model. `make peers` installs the peers.")
        return
    fits = pd.concat(complete, ignore_index=True)
    RESULTS_PAGE.write_section("direct", COMMAND, build_direct_comparison_blocks(fits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", nargs="+", default=DATASETS, choices=DATASETS, help="datasets (default: all)"
    )
    titles = [model.title for model in MODELS]
    parser.add_argument("--models", nargs="+", choices=titles, help="models (default: all)")
    arguments = parser.parse_args()
    for dataset_name in sorted(arguments.data, key=DATASETS.index):
        run_dataset(dataset_name, arguments.models)
        write_section()


if __name__ == "__main__":
    main()
