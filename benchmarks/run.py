"""Run the fits missing from results/benchmark, and update docs/benchmark-results.md."""

import argparse
from collections.abc import Sequence

import pandas as pd

from benchmarks.arena_results import build_ablation_blocks, build_arena_blocks
from benchmarks.classic_results import build_classic_blocks
from benchmarks.fits import read_fit_records, run_missing_fits
from benchmarks.image_results import build_image_blocks
from benchmarks.pages import RESULTS_PAGE
from benchmarks.suite import (
    ABLATIONS,
    ARENA_DATASETS,
    CASCADE,
    CLASSIC_DATASETS,
    GENERATED_SHAPES,
    IMAGE_DATASETS,
    REFERENCE,
    plan_fits,
)

COMMAND = "python -m benchmarks.run"
DATASETS = [*ARENA_DATASETS, *GENERATED_SHAPES, *CLASSIC_DATASETS, *IMAGE_DATASETS]


def read_fits(dataset_names: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        record for name in dataset_names for record in read_fit_records(name, plan_fits(name))
    )


def write_arena_sections(fits: pd.DataFrame) -> None:
    finished_titles = set(fits["model"])
    if not {CASCADE.title, REFERENCE.title} <= finished_titles:
        print(f"The TabArena section requires results for {CASCADE.title} and {REFERENCE.title}.")
        return
    generated_fits = read_fits(list(GENERATED_SHAPES))
    RESULTS_PAGE.write_section("arena", COMMAND, build_arena_blocks(fits, generated_fits))
    if any(model.title in finished_titles for model in ABLATIONS):
        RESULTS_PAGE.write_section("ablations", COMMAND, build_ablation_blocks(fits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", nargs="*", default=DATASETS, choices=DATASETS, help="datasets (default: all)"
    )
    parser.add_argument("--models", nargs="*", help="model titles in the tables (default: all)")
    arguments = parser.parse_args()
    for dataset_name in arguments.data:
        run_missing_fits(dataset_name, plan_fits(dataset_name), arguments.models)

    arena_fits = read_fits(ARENA_DATASETS)
    if not arena_fits.empty:
        write_arena_sections(arena_fits)
    classic_fits = read_fits(CLASSIC_DATASETS)
    if not classic_fits.empty:
        RESULTS_PAGE.write_section("classic", COMMAND, build_classic_blocks(classic_fits))
    image_fits = read_fits(IMAGE_DATASETS)
    if not image_fits.empty:
        RESULTS_PAGE.write_section("images", COMMAND, build_image_blocks(image_fits))


if __name__ == "__main__":
    main()
