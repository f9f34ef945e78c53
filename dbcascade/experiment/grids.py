"""A parameter grid as one model: in each split, the variant with the best validation score."""

from dbcascade.experiment.run_directory import Manifest, TrialRecord
from dbcascade.experiment.selection import select_best_variant


def format_validated_name(family: str) -> str:
    return f"{family} (by validation)"


def find_grids(manifest: Manifest) -> dict[str, list[str]]:
    """Map each model family that has several variants to their names."""
    families: dict[str, list[str]] = {}
    for model, metadata in manifest["models"].items():
        families.setdefault(metadata["family"], []).append(model)
    return {family: models for family, models in families.items() if len(models) > 1}


def select_records_by_validation(
    family: str, records: list[TrialRecord], metric: str, sign: int
) -> list[TrialRecord]:
    """Return the best variant's record in each dataset and split, from one grid's `records`.

    The result is empty if no record has validation scores.
    """
    if not any("validation_scores" in record for record in records):
        return []
    records_by_split: dict[tuple[str, int], dict[str, TrialRecord]] = {}
    for record in records:
        variants = records_by_split.setdefault((record["dataset"], record["split"]), {})
        if "validation_scores" in record:
            variants[record["model"]] = record
    name = format_validated_name(family)
    selected_records = []
    for (dataset, split_index), variants in records_by_split.items():
        scores = {model: record["validation_scores"] for model, record in variants.items()}
        best: TrialRecord = {"status": "not run"}
        if scores:
            best_model = select_best_variant(scores, metric, sign)
            best = variants[best_model] | {"selected": best_model}
        selected_records.append(best | {"dataset": dataset, "model": name, "split": split_index})
    return selected_records
