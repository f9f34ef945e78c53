"""Finished trials of external estimators, which a later run without `estimators` retains."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from dbcascade.experiment.config import Experiment
from dbcascade.experiment.run_directory import RunDirectory
from dbcascade.experiment.variants import ModelVariant
from dbcascade.schema.schema import Task
from dbcascade.utils.errors import InputError, format_items

TrialId = tuple[str, str, int]  # dataset, model and split index


@dataclass(frozen=True)
class RetainedTrials:
    """The external models of the last run. Without their code, their trials cannot be rerun."""

    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # as in the manifest
    params: dict[str, dict[str, Any]] = field(default_factory=dict)  # by dataset, then candidate
    finished_keys: dict[TrialId, str] = field(default_factory=dict)
    task: Task | None = None

    @classmethod
    def from_directory(cls, directory: RunDirectory, experiment: Experiment) -> Self:
        """Collect the last run's models that neither its configuration nor `experiment` lists."""
        manifest = directory.read_latest_manifest()
        if not manifest:
            return cls()
        configured_names = {
            model["name"] or model["kind"] for model in manifest["config"]["models"]
        }
        configured_names |= {model.title for model in experiment.models}
        models = {
            name: metadata
            for name, metadata in manifest["models"].items()
            if metadata["family"] not in configured_names
        }
        finished_keys = {
            (trial["dataset"], trial["model"], trial["split"]): trial["key"]
            for trial in manifest["trials"]
            if trial["model"] in models and directory.has_finished_trial(trial["key"])
        }
        candidate_names = {
            name for metadata in models.values() for name in metadata.get("candidates", [])
        }
        params = {
            dataset: {name: values for name, values in by_name.items() if name in candidate_names}
            for dataset, by_name in manifest["params"].items()
        }
        return cls(models, params, finished_keys, manifest["task"] if models else None)

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(metadata["family"] for metadata in self.models.values()))

    def build_variants(self, dataset_name: str) -> list[ModelVariant]:
        """Return a variant without estimators for each model.

        Format 1 has neither candidates nor fingerprints, and its trials are always stale.
        """
        return [
            ModelVariant(
                name=name,
                family=metadata["family"],
                grid_params=metadata["swept"],
                candidates=dict.fromkeys(metadata.get("candidates", [name])),
                fingerprint=metadata.get("fingerprints", {}).get(dataset_name, ""),
                goal=metadata.get("goals", {}).get(dataset_name, ""),
            )
            for name, metadata in self.models.items()
        ]

    def check_not_stale(self, planned_keys: Mapping[TrialId, str]) -> None:
        """Raise InputError if `planned_keys` has a different key for any finished trial."""
        stale_families = []
        for trial_id, key in self.finished_keys.items():
            if trial_id in planned_keys and planned_keys[trial_id] != key:
                _, model, _ = trial_id
                stale_families.append(self.models[model]["family"])
        if stale_families:
            names = format_items(dict.fromkeys(stale_families))
            raise InputError(
                f"the results of {names}, from the estimators argument, "
                "are stale, because the data, the settings or a version changed. Rerun from "
                "Python with run_experiment and those estimators (or estimators={} to drop them), "
                "or choose another --out"
            )
