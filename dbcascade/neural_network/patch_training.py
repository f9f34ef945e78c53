"""Fitting of patch feature extractors, and selection among them by a ridge regression probe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import make_holdout_split
from dbcascade.neural_network.filter_training import FilterBankConfig, fit_filter_bank
from dbcascade.neural_network.patch_features import PatchFeatureExtractor
from dbcascade.preprocessing.images import ImagePreprocessor, build_pooling_weights
from dbcascade.utils.arrays import Array
from dbcascade.utils.deadlines import is_deadline_exceeded
from dbcascade.utils.devices import copy_to_host, get_namespace
from dbcascade.utils.threads import map_in_threads

VARIANCE_FLOOR = 0.1  # Fraction of a block's mean variance, added to each feature's variance.
MIN_PROBE_SPLIT_ROWS = 20
LINEAR_PENALTY, RBF_PENALTY = 1.0, 0.02
# The probe is linear and has few rows, which favors later layouts more than a network does.
MAX_LAYOUT_ERROR_RATIO = 0.95


@dataclass(frozen=True)
class FeatureLayout:
    """The filter banks of one candidate extractor."""

    banks: Sequence[FilterBankConfig]
    thumbnail_size: int = 8


class RidgeProbe:
    """A ridge regression that trains on half of a sample of images, and validates on the rest."""

    def __init__(self, targets: Targets, group_ids: Array, rng: np.random.Generator) -> None:
        self.train, self.test = make_holdout_split(targets.strata, group_ids, 2, rng)
        y = targets.values[:, None]
        if targets.objective.task == "classification":
            y = y == np.unique(y)
        self._y = (y - y.mean(axis=0)).astype(np.float32)

    @property
    def has_enough_rows(self) -> bool:
        return min(len(self.train), len(self.test)) >= MIN_PROBE_SPLIT_ROWS

    def compute_linear_error(self, features: Array) -> float:
        """Return the validation error of a linear model on `features` (n_images, n_features)."""
        kernel = features @ features[self.train].T / features.shape[1]
        return self._compute_error(kernel[self.train], kernel[self.test], LINEAR_PENALTY)

    def compute_rbf_error(self, features: Array, augmented_features: Array | None = None) -> float:
        """Return the validation error with an RBF kernel, which can fit extra rows at no cost.

        `augmented_features` are those of a second version of the images at `self.train`.
        """
        X_train = features[self.train]
        if augmented_features is not None:
            X_train = np.vstack([X_train, augmented_features])
        squared_bandwidth = 2 * float(np.vecdot(features, features).mean()) + 1e-8
        train_kernel = _compute_rbf_kernel(X_train, X_train, squared_bandwidth)
        test_kernel = _compute_rbf_kernel(features[self.test], X_train, squared_bandwidth)
        return self._compute_error(train_kernel, test_kernel, RBF_PENALTY)

    def _compute_error(self, train_kernel: Array, test_kernel: Array, penalty: float) -> float:
        train_kernel[np.diag_indices_from(train_kernel)] += penalty
        y_train = np.tile(self._y[self.train], (len(train_kernel) // len(self.train), 1))
        predictions = test_kernel @ np.linalg.solve(train_kernel, y_train)
        return float(((predictions - self._y[self.test]) ** 2).mean())


def _compute_rbf_kernel(left: Array, right: Array, squared_bandwidth: float) -> Array:
    squared_norms = np.vecdot(left, left)[:, None] + np.vecdot(right, right)
    return np.exp((2 * (left @ right.T) - squared_norms) / squared_bandwidth)


def select_patch_extractor(
    preprocessor: ImagePreprocessor,
    images: Array,
    layouts: Sequence[FeatureLayout],
    probe: RidgeProbe,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[PatchFeatureExtractor, Array]:
    """Fit `layouts` in order while each lowers the error of `probe` on the sample `images`.

    Return the selected extractor, and its features of `images` on the host.
    """
    extractor, features = fit_patch_extractor(preprocessor, images, layouts[0], n_jobs, rng)
    for layout in layouts[1:]:
        if not probe.has_enough_rows or is_deadline_exceeded():
            break
        next_extractor, next_features = fit_patch_extractor(
            preprocessor, images, layout, n_jobs, rng
        )
        error, next_error = map_in_threads(
            probe.compute_linear_error, [features, next_features], n_jobs
        )
        if next_error >= MAX_LAYOUT_ERROR_RATIO * error:
            break
        extractor, features = next_extractor, next_features
    return extractor, features


def fit_patch_extractor(
    preprocessor: ImagePreprocessor,
    images: Array,
    layout: FeatureLayout,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[PatchFeatureExtractor, Array]:
    """Fit the filters and the standardization on `images`, and return their features too."""
    tasks = list(zip(layout.banks, rng.spawn(len(layout.banks)), strict=True))
    first_bank, *other_banks = map_in_threads(
        lambda task: fit_filter_bank(images, *task),
        tasks,
        n_jobs if get_namespace(images) is np else 1,
    )
    extractor = PatchFeatureExtractor(
        **vars(first_bank),
        other_banks=other_banks,
        preprocessor=preprocessor,
        thumbnail=[
            build_pooling_weights(length, layout.thumbnail_size) for length in images.shape[1:3]
        ],
        centers=np.zeros(1, np.float32),
        scales=np.ones(1, np.float32),
    )
    blocks = [copy_to_host(block) for block in extractor.compute_flat_blocks(images)]
    features = np.hstack(blocks)
    centers, scales = features.mean(axis=0), np.concatenate(list(map(_compute_scales, blocks)))
    return replace(extractor, centers=centers, scales=scales), (features - centers) / scales


def _compute_scales(block: Array) -> Array:
    """Return standard deviations, with a floor that limits the gain of rarely active filters."""
    variances = block.var(axis=0)
    return np.sqrt(variances + VARIANCE_FLOOR * variances.mean() + 1e-8)
