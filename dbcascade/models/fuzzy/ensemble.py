"""Local deep belief networks on a fuzzy partition, combined by fuzzy weighting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from time import perf_counter
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from dbcascade.base.classifier import TableClassifier
from dbcascade.base.docstrings import fill_docstring
from dbcascade.base.estimator import FitResult, TableLike
from dbcascade.base.objective import Objective
from dbcascade.base.parameters import (
    Auto,
    Device,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    RecipeName,
    estimator_dataclass,
)
from dbcascade.base.predictor import Model
from dbcascade.base.training_data import TrainingData
from dbcascade.inspection.mixin import InspectionMixin
from dbcascade.io.dataset import Dataset
from dbcascade.model_selection.splits import Split
from dbcascade.models.dbn.inputs import build_network_inputs, make_validation_split, plan_network
from dbcascade.models.dbn.overrides import NETWORK_DOCS, NetworkOverrides
from dbcascade.models.fuzzy.defaults import (
    ENSEMBLE_RECIPES,
    LOCAL_DEPTH,
    LOCAL_WIDTH_FACTORS,
    MIN_LOCAL_SPLIT_ROWS,
)
from dbcascade.models.fuzzy.partition import Partition, fit_partition
from dbcascade.neural_network.mlp import Network, forward
from dbcascade.neural_network.training import fit_network
from dbcascade.preprocessing.scaling import Scaler
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.devices import copy_to_host
from dbcascade.utils.errors import InputError, format_count
from dbcascade.utils.threads import map_in_threads

LocalWidths = Sequence[Annotated[Sequence[PositiveInt], Field(min_length=1)]]
MAX_PLOTTED_POINTS = 1500


@dataclass(frozen=True)
class FuzzyEnsembleModel(Model):
    """The weighted mean of the local networks' class probabilities."""

    scaler: Scaler
    partition: Partition
    networks: list[Network]  # one for each box

    batch_size = 512

    def predict_by_box(self, matrix: Array, objective: Objective) -> tuple[Array, Array]:
        """Return probabilities (n_boxes, n_rows, n_classes) and weights (n_rows, n_boxes)."""
        inputs = self.scaler(matrix).astype(float)
        probabilities = [
            objective.apply_inverse_link(forward(network, inputs)[-1]) for network in self.networks
        ]
        return np.array(probabilities), self.partition.compute_weights(inputs)

    def predict(self, matrix: Array, objective: Objective) -> Array:
        probabilities, weights = self.predict_by_box(matrix, objective)
        return np.einsum("krc,rk->rc", probabilities, weights)[None]

    def get_layer_sizes(self) -> list[list[int]]:
        return [network.layer_sizes for network in self.networks]


@dataclass(frozen=True)
class EnsembleDiagnostics:
    row_counts: list[int]  # for each box
    fit_seconds: list[float]  # for each box


class LocalModel(NamedTuple):
    """The network of one box, the number of rows in the box, and the training time."""

    network: Network
    rows: int
    seconds: float


@fill_docstring(NETWORK_DOCS)
@estimator_dataclass
class FuzzyEnsembleDBNClassifier(InspectionMixin, TableClassifier):
    """An ensemble of local DBNs, one for each overlapping box of a fuzzy c-means partition.

    Parameters
    ----------
    n_clusters : int
        The number of c-means clusters. A cluster whose box contains no rows is dropped.
    overlap : float
        The half-width of each box, in fuzzy standard deviations (the paper's xi).
    weighting : {"triangular", "gaussian"}
        How the weight of a local network decreases with a row's distance from its box's center.
    widths : list of lists of int, or "auto"
        The hidden layer sizes of each local network, such as [[28, 22, 19], [30, 27, 24]].
    $pretrain_epochs
    $fine_tuning_parameters
    $recipe
    $device
    $n_jobs
    $decision_parameters
    $decision_time_column
    $class_weight
    $common_parameters

    Attributes
    ----------
    partition_ : Partition
        The centers (`centres`) and half-widths (`reaches`) of the boxes.
    local_models_ : list of LocalModel
        Each box's `network`, its number of `rows`, and its training time in `seconds`.
    $classes_
    $common_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dbcascade import FuzzyEnsembleDBNClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FuzzyEnsembleDBNClassifier(n_clusters=2, random_state=0).fit(X, y)
    >>> len(model.local_models_)
    2
    >>> model.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    n_clusters: PositiveInt = 4
    overlap: PositiveFloat = 3.0
    weighting: Literal["triangular", "gaussian"] = "triangular"
    widths: LocalWidths | Auto = "auto"
    pretrain_epochs: NonNegativeInt | Auto = "auto"
    epochs: PositiveInt | Auto = "auto"
    learning_rate: PositiveFloat | Auto = "auto"
    recipe: RecipeName = "modern"
    device: Device = "cpu"
    n_jobs: int | None = None

    @property
    def partition_(self) -> Partition:
        return self.predictor_.model.partition

    @property
    def local_models_(self) -> list[LocalModel]:
        networks = self.predictor_.model.networks
        diagnostics = self.diagnostics_.method
        return list(
            map(LocalModel, networks, diagnostics.row_counts, diagnostics.fit_seconds, strict=True)
        )

    def local_predictions(self, X: TableLike) -> tuple[Array, Array]:
        """Return each local model's predicted labels and weights, both (n_rows, n_boxes)."""
        matrix = self._encode_input(X)
        model = self.predictor_.model
        class_indices, weights = [], []
        for batch in make_batch_slices(len(matrix), model.batch_size):
            probabilities, batch_weights = model.predict_by_box(
                matrix[batch], self.predictor_.objective
            )
            class_indices.append(probabilities.argmax(axis=2).T)
            weights.append(batch_weights)
        return self.classes_[np.concatenate(class_indices)], np.concatenate(weights)

    def _fit_model(
        self, data: TrainingData, rng: np.random.Generator
    ) -> FitResult[FuzzyEnsembleModel, EnsembleDiagnostics]:
        if self.widths != "auto" and len(self.widths) != self.n_clusters:
            raise InputError(
                f"widths has {format_count(len(self.widths), 'list')}, but n_clusters is "
                f"{self.n_clusters}; expected one list of layer sizes for each cluster"
            )
        recipe = ENSEMBLE_RECIPES[self.recipe]
        plan = plan_network(data, recipe, NetworkOverrides.from_estimator(self), rng)
        scaler, inputs, config = build_network_inputs(data, plan, rng)
        assert isinstance(scaler, Scaler)
        host_inputs = copy_to_host(inputs)
        partition, cluster_indices = fit_partition(
            host_inputs,
            n_clusters=self.n_clusters,
            overlap=self.overlap,
            n_components=recipe.partition_dimensions,
            weighting=self.weighting,
            rng=rng,
        )
        box_masks = partition.assign_boxes(host_inputs).T
        n_boxes = len(box_masks)
        split = make_validation_split(data, recipe, rng)
        child_rngs = rng.spawn(n_boxes)
        widths = self._resolve_widths(cluster_indices, config.widths[0])

        def fit_local_network(index: int) -> tuple[Network, float]:
            start_time = perf_counter()
            network, _ = fit_network(
                inputs,
                data.targets,
                [_restrict_split(split, box_masks[index])],
                replace(config, widths=widths[index]),
                child_rngs[index],
                f"DBN {index + 1}",
            )
            return network.get_member(0), perf_counter() - start_time

        results = map_in_threads(fit_local_network, range(n_boxes), self.n_jobs)
        networks, fit_seconds = zip(*results, strict=True)
        return FitResult(
            FuzzyEnsembleModel(scaler, partition, list(networks)),
            EnsembleDiagnostics(box_masks.sum(axis=1).tolist(), list(fit_seconds)),
        )

    def _resolve_widths(self, cluster_indices: Array, default_width: int) -> list[tuple[int, ...]]:
        """Return the hidden layer sizes of the network of each cluster in `cluster_indices`."""
        if self.widths != "auto":
            return [tuple(self.widths[index]) for index in cluster_indices]
        factors = np.linspace(*LOCAL_WIDTH_FACTORS, len(cluster_indices))
        return [(int(factor * default_width),) * LOCAL_DEPTH for factor in factors]

    def _collect_diagnostics(self, test: Dataset, is_first_split: bool) -> dict[str, Any]:
        table = test.to_typed_table()
        labels, weights = self.local_predictions(table)
        is_correct = labels == test.labels[:, None]
        nearest_boxes = weights.argmax(axis=1)
        local_models = [
            {
                "widths": local_model.network.widths,
                "rows": local_model.rows,
                "seconds": local_model.seconds,
                "accuracy": is_correct[:, index].mean(),
                "own_rows": int((nearest_boxes == index).sum()),
                "own_right": int(is_correct[nearest_boxes == index, index].sum()),
            }
            for index, local_model in enumerate(self.local_models_)
        ]
        diagnostics: dict[str, Any] = {"local_models": local_models}
        is_two_dimensional = self.partition_.centres.shape[1] == test.table.shape[1] == 2
        if is_first_split and is_two_dimensional:
            sample = slice(None, None, ceil(len(nearest_boxes) / MAX_PLOTTED_POINTS))
            points = self.predictor_.model.scaler(self.predictor_.encoding(table.take(sample)))
            diagnostics["partition"] = {
                "points": points.astype(float).round(3).tolist(),
                "nearest": nearest_boxes[sample].tolist(),
                "centres": self.partition_.centres.tolist(),
                "reaches": self.partition_.reaches.tolist(),
            }
        return diagnostics


def _restrict_split(split: Split, is_in_box: Array) -> Split:
    """Restrict `split` to the rows of one box.

    Early stopping on very few validation rows is random, so such a box trains on all its rows.
    """
    train_indices = split.train[is_in_box[split.train]]
    validation_indices = split.test[is_in_box[split.test]]
    if (
        len(validation_indices) >= MIN_LOCAL_SPLIT_ROWS
        and len(train_indices) > MIN_LOCAL_SPLIT_ROWS
    ):
        return Split(train_indices, validation_indices)
    return Split(np.union1d(train_indices, validation_indices), validation_indices[:0])
