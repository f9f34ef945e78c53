"""Executing a training plan: the base models, then layers until the depth rule stops them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from dbcascade.base.estimator import FitResult
from dbcascade.base.out_of_fold import OutOfFoldPredictions
from dbcascade.base.training_data import TrainingData
from dbcascade.models.cascade.auxiliary_models import fit_auxiliary_models
from dbcascade.models.cascade.blend import fit_blend
from dbcascade.models.cascade.depth import LayerScore
from dbcascade.models.cascade.engineered_features import EngineeredFeatures, fit_engineered_features
from dbcascade.models.cascade.extractor import FeatureExtractor, concatenate_outputs
from dbcascade.models.cascade.extractor_training import ExtractorDiagnostics, fit_extractor
from dbcascade.models.cascade.learner_training import FoldData, LearnerFit, fit_learner
from dbcascade.models.cascade.learners import LearnerConfig
from dbcascade.models.cascade.model import AuxiliaryFit, Cascade, Layer, LayerInputs
from dbcascade.models.cascade.plan import TrainingPlan
from dbcascade.models.cascade.pruning import prune_cascade
from dbcascade.models.cascade.refit import refit_first_layer, refit_networks
from dbcascade.models.cascade.tree_blend_training import fit_tree_blend
from dbcascade.preprocessing.pairwise_features import PairwiseDifferenceEncoder, PairwiseDifferences
from dbcascade.utils.arrays import Array, make_batch_slices
from dbcascade.utils.deadlines import allocate_time_budget, is_deadline_exceeded
from dbcascade.utils.progress import iter_with_progress
from dbcascade.utils.threads import map_in_threads

MIN_SELECTED_LEARNER_WEIGHT = 0.05  # in the blend of the learners that were tried on a subsample


@dataclass(frozen=True)
class CascadeDiagnostics:
    layer_scores: list[LayerScore]  # of every trained layer, including unused ones
    stop_reason: str
    extractor: ExtractorDiagnostics | None = None


def fit_cascade(
    data: TrainingData,
    plan: TrainingPlan,
    device: str,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> FitResult[Cascade, CascadeDiagnostics]:
    """Train everything that `plan` lists on `data`."""
    full_data, data = data, data.hide_monotonic_columns()
    monotonic_values = None
    if data.monotonic_columns:
        monotonic_values = data.monotonic_columns.select(full_data.matrix)
    splits = plan.folds.base_splits
    extractor = extractor_diagnostics = differences = None
    auxiliary_fits: list[AuxiliaryFit] = []
    if plan.extractor:
        with allocate_time_budget(0.8 if plan.extractor.network.patch_features else 0.5):
            extractor, extractor_diagnostics = fit_extractor(
                data, splits, plan.extractor, n_jobs, rng
            )
    if plan.auxiliary_models:
        with allocate_time_budget(0.4):
            auxiliary_fits = fit_auxiliary_models(
                full_data, splits, plan.auxiliary_models, n_jobs, rng
            )
    if plan.n_pairwise_differences:
        encoder = PairwiseDifferenceEncoder(plan.n_pairwise_differences, data.n_numeric_columns)
        differences = encoder.fit(data.matrix).encoding_

    trainer = LayerTrainer(
        data, plan, extractor, auxiliary_fits, differences, monotonic_values, device, n_jobs
    )
    base_data, stacking_data, network_predictions = trainer.build_fold_data(rng)
    fits, stop_reason = trainer.fit_layers(base_data, stacking_data, network_predictions, rng)
    scores = [fit.score for fit in fits]
    stacking_indices = plan.folds.stacking_indices
    depth = plan.depth_rule.select_depth(scores, data.targets.objective, len(stacking_indices))
    auxiliary_models = [fit.model for fit in auxiliary_fits]
    layers = [fit.layer for fit in fits[:depth]]
    cascade = Cascade(extractor, differences, auxiliary_models, layers, data.monotonic_columns)
    cascade = prune_cascade(cascade)
    if plan.has_final_fit:
        cascade = refit_first_layer(cascade, plan.first_layer, base_data, data, device, n_jobs, rng)
    if plan.has_final_fit and plan.extractor and extractor_diagnostics:
        histories = extractor_diagnostics.histories
        cascade = refit_networks(cascade, plan.extractor.network, histories, data, n_jobs, rng)
    out_of_fold = OutOfFoldPredictions(stacking_indices, np.array(fits[depth - 1].out_of_fold))
    if plan.has_tree_blend:
        tree_blend, out_of_fold = fit_tree_blend(data, splits, out_of_fold, n_jobs, rng)
        cascade = replace(cascade, tree_blend=tree_blend)
    return FitResult(
        cascade,
        CascadeDiagnostics(scores, stop_reason, extractor_diagnostics),
        out_of_fold,
    )


def _hide_unweighted_predictions(inputs: LayerInputs, blend: Array | None) -> LayerInputs:
    """Zero the predictions of learners without weight in `blend`, so that no tree needs them."""
    predictions = inputs.previous_predictions
    if predictions is None or blend is None:
        return inputs
    has_weight = blend[-len(predictions) :, None, None] > 0
    return replace(inputs, previous_predictions=predictions * has_weight)


@dataclass(frozen=True)
class LayerFit:
    layer: Layer
    out_of_fold: list[Array]  # for each learner
    stacked: list[Array]  # for each learner, the predictions that the next layer trains on
    score: LayerScore


@dataclass(frozen=True)
class LayerTrainer:
    """Trains the layers, each on out-of-fold predictions of the stage before it."""

    data: TrainingData
    plan: TrainingPlan
    extractor: FeatureExtractor | None
    auxiliary_fits: list[AuxiliaryFit]
    differences: PairwiseDifferences | None
    monotonic_values: Array | None
    device: str
    n_jobs: int | None

    def fit_layers(
        self,
        base_data: FoldData,
        stacking_data: FoldData,
        network_predictions: list[Array],
        rng: np.random.Generator,
    ) -> tuple[list[LayerFit], str]:
        """Return every trained layer, and the reason why no further layer was added."""
        base_predictions = network_predictions + [fit.out_of_fold for fit in self.auxiliary_fits]
        rule = self.plan.depth_rule
        fits: list[LayerFit] = []
        for index in iter_with_progress("cascade layer", rule.max_depth):
            start_time = monotonic()
            previous = fits[-1].stacked if fits else []
            with allocate_time_budget(0.85 if fits else 0.7):
                fit = self._fit_layer(
                    index + 1, base_data, stacking_data, base_predictions, previous, rng
                )
            fits.append(fit)
            if stop_reason := rule.get_stop_reason([fit.score for fit in fits]):
                return fits, stop_reason
            # Even past the deadline, the base models are blended in: that takes little time.
            is_blend_pending = index == 0 and fit.layer.blend is None and bool(base_predictions)
            required_seconds = (monotonic() - start_time) / 4
            if not is_blend_pending and is_deadline_exceeded(required_seconds):
                break
        return fits, "time_limit"

    def _fit_layer(
        self,
        depth: int,
        base_data: FoldData,
        stacking_data: FoldData,
        base_predictions: list[Array],
        previous_predictions: list[Array],
        rng: np.random.Generator,
    ) -> LayerFit:
        learners = self.plan.get_learners(depth)
        targets = stacking_data.targets
        blend = None
        if any(learner.warm_start for learner in learners):
            blend = self._fit_blend(base_predictions + previous_predictions)
        inputs = stacking_data.inputs.add_predictions(
            base_predictions, previous_predictions, blend, targets.objective
        )
        if all(learner.warm_start for learner in learners):
            inputs = _hide_unweighted_predictions(inputs, blend)
        stacking_data = replace(stacking_data, inputs=inputs)
        if depth == 1 and self.plan.learner_selection_rows:
            subsample = base_data.subsample(self.plan.learner_selection_rows, rng)
            fits = self._fit_selected_learners(subsample, base_data, base_predictions, rng)
        else:
            jobs = [
                (learner, stacking_data if depth > 1 or learner.warm_start else base_data)
                for learner in learners
            ]
            fits = self._fit_learners(jobs, depth, rng)
        out_of_fold = [fit.out_of_fold for fit in fits]
        score = LayerScore.from_predictions(np.array(out_of_fold), targets)
        layer = Layer(blend, [fit.folds for fit in fits])
        stacked = out_of_fold
        if self.plan.stacks_in_sample:
            stacked = layer.predict(inputs, targets.objective)
        return LayerFit(layer, out_of_fold, stacked, score)

    def _fit_blend(self, predictions: list[Array]) -> Array:
        """Weight the `predictions` of the networks, the auxiliary models, and then any learners."""
        n_networks = len(self.extractor.networks) if self.extractor else 0
        auxiliary_fits = enumerate(self.auxiliary_fits, start=n_networks)
        fallback_indices = [index for index, fit in auxiliary_fits if fit.is_fallback]
        targets = self.data.targets.take(self.plan.folds.stacking_indices)
        return fit_blend(np.array(predictions), targets, fallback_indices)

    def _fit_selected_learners(
        self,
        subsample: FoldData,
        data: FoldData,
        base_predictions: list[Array],
        rng: np.random.Generator,
    ) -> list[LearnerFit]:
        """Fit the first layer on `subsample`, then refit the blended learners on `data`."""
        learners = self.plan.first_layer
        fits = self._fit_learners([(learner, subsample) for learner in learners], 1, rng)
        weights = self._fit_blend(base_predictions + [fit.out_of_fold for fit in fits])
        selected = np.flatnonzero(weights[-len(learners) :] >= MIN_SELECTED_LEARNER_WEIGHT).tolist()
        has_final_fit = self._fit_learners([(learners[index], data) for index in selected], 1, rng)
        for index, refit in zip(selected, has_final_fit, strict=True):
            fits[index] = refit
        return fits

    def _fit_learners(
        self, jobs: Sequence[tuple[LearnerConfig, FoldData]], depth: int, rng: np.random.Generator
    ) -> list[LearnerFit]:
        child_rngs = rng.spawn(len(jobs))

        def fit_job(index: int) -> LearnerFit:
            learner, data = jobs[index]
            stage = f"layer {depth} learner {index + 1}, round"
            return fit_learner(learner, data, self.device, child_rngs[index], stage)

        return map_in_threads(fit_job, range(len(jobs)), self.n_jobs)

    def build_fold_data(self, rng: np.random.Generator) -> tuple[FoldData, FoldData, list[Array]]:
        """Return the base data, the stacking data, and each network's out-of-fold predictions."""
        data, folds, learners = self.data, self.plan.folds, self.plan.first_layer
        indices = folds.stacking_indices
        stacking_matrix = data.matrix[indices] if folds.is_holdout else data.matrix
        stacking_inputs, raw_predictions = self._extract_inputs(stacking_matrix)
        if not folds.is_holdout:
            base_inputs = stacking_inputs
        elif any(learner.feature_slice and not learner.warm_start for learner in learners):
            base_inputs, _ = self._extract_inputs(data.matrix)
        else:
            base_inputs = LayerInputs.from_matrix(self._add_differences(data.matrix))
        if self.monotonic_values is not None:
            base_inputs = replace(base_inputs, monotonic_values=self.monotonic_values)
            stacking_inputs = replace(
                stacking_inputs, monotonic_values=self.monotonic_values[indices]
            )
        base_data = FoldData(
            inputs=base_inputs,
            targets=data.targets,
            splits=folds.base_splits,
            duplicate_ids=data.duplicate_ids,
            categorical_indices=data.categorical_indices,
        )
        stacking_data = FoldData(
            inputs=stacking_inputs,
            targets=data.targets.take(indices),
            splits=folds.stacking_splits,
            duplicate_ids=data.duplicate_ids[indices],
            categorical_indices=data.categorical_indices,
        )
        if n_columns := self.plan.later_layers[0].n_selected_columns:
            base_data = base_data.select_columns(n_columns, data.encoding.redundant_indices, rng)
            stacking_data = stacking_data.select_columns(
                n_columns, data.encoding.redundant_indices, rng
            )
        if any(learner.engineered_features for learner in learners):
            base_data = replace(base_data, engineered_features=self._fit_engineered_features(rng))
        return base_data, stacking_data, list(map(self._select_out_of_fold, raw_predictions))

    def _select_out_of_fold(self, raw_predictions: Array) -> Array:
        """Return each stacking row's prediction from the network member that held it out.

        `raw_predictions` has the shape (n_folds, n_stacking_rows, n_outputs).
        """
        folds = self.plan.folds
        fold_indices = np.zeros(len(folds.stacking_indices), int)
        if not folds.is_holdout:
            for fold, split in enumerate(folds.base_splits):
                fold_indices[split.test] = fold
        selected = raw_predictions[fold_indices, np.arange(len(fold_indices))]
        return self.data.targets.objective.apply_inverse_link(selected)

    def _fit_engineered_features(
        self, rng: np.random.Generator
    ) -> list[dict[str, EngineeredFeatures]]:
        splits = self.plan.folds.base_splits
        should_search = self.plan.searches_features and not is_deadline_exceeded()
        child_rngs = rng.spawn(len(splits))

        def fit_fold(fold: int) -> dict[str, EngineeredFeatures]:
            return fit_engineered_features(
                self.data, splits[fold].train, should_search, child_rngs[fold]
            )

        return map_in_threads(fit_fold, range(len(splits)), self.n_jobs)

    def _add_differences(self, matrix: Array) -> Array:
        return self.differences(matrix) if self.differences else matrix

    def _extract_inputs(self, matrix: Array) -> tuple[LayerInputs, list[Array]]:
        """Return the layer inputs of `matrix`, and each network's raw predictions for it."""
        extractor = self.extractor
        if extractor is None:
            return LayerInputs.from_matrix(self._add_differences(matrix)), []
        batches = make_batch_slices(len(matrix), Cascade.batch_size)
        outputs = map_in_threads(lambda batch: extractor(matrix[batch]), batches, self.n_jobs)
        features, raw_predictions = concatenate_outputs(outputs)
        return LayerInputs(self._add_differences(matrix), features), list(raw_predictions)
