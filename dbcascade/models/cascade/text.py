"""The auxiliary model of text columns: a linear model of hashed n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse

from dbcascade.base.objective import Objective
from dbcascade.base.targets import Targets
from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split
from dbcascade.models.cascade.folds import get_validation_indices
from dbcascade.models.cascade.linear import LinearFit, fit_linear, predict_linear
from dbcascade.models.cascade.model import AuxiliaryFit, AuxiliaryModel
from dbcascade.preprocessing.ngrams import NGramHasher, TfidfWeights
from dbcascade.preprocessing.scaling import Scaler, fit_scaler
from dbcascade.utils.arrays import Array
from dbcascade.utils.threads import map_in_threads


@dataclass(frozen=True, kw_only=True)
class TextModelConfig:
    reads_other_columns: bool
    max_weights: int = 2_000_000
    max_buckets: int = 200_000  # for each block of n-grams of each column
    block_scales: tuple[float, float, float] = (0.8, 1.15, 0.5)  # of words, characters and shapes
    penalties: tuple[float, ...] = (3, 1, 0.3, 0.1, 0.03, 0.01)


@dataclass(frozen=True)
class TextModel(AuxiliaryModel):
    hasher: NGramHasher
    tfidf_weights: list[TfidfWeights]  # for each text column: of each of the hasher's blocks
    scaler: Scaler | None  # for the other columns, if the model reads them
    weights: Array  # (n_inputs, n_margins)
    prior: Array  # the raw predictions that the linear terms add to

    def predict(self, matrix: Array, text_columns: Sequence[Array], objective: Objective) -> Array:
        counts = list(chain(*map(self.hasher, text_columns)))
        inputs = _build_inputs(self.tfidf_weights, counts, self.scaler, matrix)
        return predict_linear(inputs, self.weights, self.prior, objective)


def fit_text_model(
    data: TrainingData, splits: Sequence[Split], config: TextModelConfig, n_jobs: int | None
) -> AuxiliaryFit:
    """Fit the model. The n-grams are selected on all rows, which does not involve the target."""
    hasher = NGramHasher(counts_shapes=True)
    counts = list(chain(*map_in_threads(hasher, data.text_columns, n_jobs)))
    weights_per_bucket = len(counts) * data.targets.objective.n_margins
    max_buckets = min(config.max_buckets, config.max_weights // weights_per_bucket)
    tfidf_weights = [TfidfWeights.from_counts(block, max_buckets) for block in counts]
    scaler = None
    if config.reads_other_columns:
        excluded = data.categorical_indices + data.encoding.text_feature_indices
        scaler = fit_scaler(data.matrix, excluded, "robust", np.random.default_rng(0))
    inputs = _build_inputs(tfidf_weights, counts, scaler, data.matrix)
    del counts  # frees memory before the fit
    block_sizes = [len(tfidf.buckets) for tfidf in tfidf_weights]
    block_scales = np.repeat(config.block_scales * len(data.text_columns), block_sizes)
    compute_scales = partial(_compute_ngram_scales, block_scales)
    fit = fit_linear(inputs, data.targets, splits, config.penalties, n_jobs, compute_scales)
    fit = _calibrate_fit(fit, data.targets.take(get_validation_indices(splits)))
    model = TextModel(hasher, tfidf_weights, scaler, fit.weights, fit.prior)
    return AuxiliaryFit(model, fit.out_of_fold)


def _build_inputs(
    tfidf_weights: list[TfidfWeights],
    counts: list[sparse.csr_array],
    scaler: Scaler | None,
    matrix: Array,
) -> sparse.csr_array:
    """Concatenate the TF-IDF of the n-grams, any other columns, and a column of ones."""
    blocks = [tfidf(block) for tfidf, block in zip(tfidf_weights, counts, strict=True)]
    ones = np.ones((len(matrix), 1), np.float32)
    dense_inputs = np.hstack([scaler(matrix), ones]) if scaler else ones
    return sparse.hstack([*blocks, sparse.csr_array(dense_inputs)], "csr")


def _compute_ngram_scales(block_scales: Array, inputs: sparse.csr_array, targets: Targets) -> Array:
    """Scale up the n-grams that predict the target by themselves (Wang and Manning, 2012).

    The n-grams are the first columns of `inputs`, and `block_scales` has a factor for each.
    """
    n_ngrams = len(block_scales)
    other_scales = np.ones(inputs.shape[1] - n_ngrams)
    if not n_ngrams:
        return other_scales
    is_present = inputs[:, :n_ngrams].sign()
    residuals = targets.compute_prior_residuals().astype(np.float32)
    associations = np.linalg.norm(is_present.T @ residuals, axis=1) / (is_present.sum(axis=0) + 4)
    scales = (0.4 + associations / (associations.mean() + 1e-12)) ** 0.7
    return np.append(block_scales * scales / scales.mean(), other_scales)


def _calibrate_fit(fit: LinearFit, targets: Targets) -> LinearFit:
    """Rescale the weights and shift the prior of `fit` to minimize the out-of-fold loss.

    On new rows, a model with more weights than rows is biased toward the most frequent class. A
    blend has no intercept to correct that, and trees would add noise in doing so.
    """
    from scipy.optimize import minimize

    objective, y = targets.objective, targets.values
    linear_terms = objective.apply_link(fit.out_of_fold) - fit.prior
    initial = np.append(1.0, np.zeros_like(fit.prior))  # the scale, then the offsets

    def compute_raw_predictions(parameters: Array) -> Array:
        return fit.prior + parameters[1:] + parameters[0] * linear_terms

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        raw_predictions = compute_raw_predictions(parameters)
        loss = targets.weights @ objective.compute_row_losses(raw_predictions, y)
        row_gradients = objective.compute_gradient(raw_predictions, y) * targets.weights[:, None]
        gradient = np.append((row_gradients * linear_terms).sum(), row_gradients.sum(axis=0))
        deviation = parameters - initial
        return loss + deviation @ deviation / 2, gradient + deviation

    parameters = minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B").x
    out_of_fold = objective.apply_inverse_link(compute_raw_predictions(parameters))
    return LinearFit(float(parameters[0]) * fit.weights, fit.prior + parameters[1:], out_of_fold)
