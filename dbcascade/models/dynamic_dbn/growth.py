"""Width selection for one RBM: growth by weight distance, then pruning and retraining."""

from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from dbcascade.base.targets import Targets
from dbcascade.model_selection.splits import Split
from dbcascade.models.dynamic_dbn import defaults
from dbcascade.models.dynamic_dbn.probe import LinearProbe, ProbeScore
from dbcascade.neural_network.config import PretrainingConfig
from dbcascade.neural_network.contrastive_divergence import (
    RBMParameters,
    compute_hidden_probabilities,
    fit_rbm,
    initialize_rbm,
    run_gibbs_chain,
)
from dbcascade.neural_network.regularization import UniformSampler
from dbcascade.utils.arrays import Array, subsample_indices
from dbcascade.utils.progress import iter_with_progress


@dataclass(frozen=True, kw_only=True)
class GrowthConfig:
    """The hyperparameters for growing and pruning one RBM."""

    pretraining: PretrainingConfig  # `epochs` is the maximum number of growth epochs, the paper's M
    growth_exponent: float | None  # the paper's u; None selects the scale-free rule
    unit_penalty: float  # subtracted from the probe's `r2_logit` for each unit
    max_units: int
    retrain_epochs: int

    @property
    def is_scale_free(self) -> bool:
        """Whether a probe's validation score, instead of the paper's threshold, limits growth."""
        return self.growth_exponent is None


@dataclass
class GrowthHistory:
    """The record of one layer's growth and pruning. Trial records use these field names."""

    widths: list[int] = field(default_factory=list)  # after each growth epoch
    # For each pruning round, the [width, accuracy] of each candidate.
    pruning: list[list[list[float]]] = field(default_factory=list)
    units: int = 0  # the final width
    energy: float = 0.0
    training_seconds: float = 0.0
    bookkeeping_seconds: float = 0.0


def compute_weight_distances(
    visible: Array, positive_hidden: Array, reconstruction: Array, negative_hidden: Array
) -> Array:
    """Return the norm of each unit's weight update, v0 h0 - v1 h1, with shape (n_rows, n_hidden).

    Expanding the square takes three dot products for each row, and no outer product.
    """
    visible_squares = np.vecdot(visible, visible)[:, None]
    cross_products = np.vecdot(visible, reconstruction)[:, None]
    reconstruction_squares = np.vecdot(reconstruction, reconstruction)[:, None]
    squared_distances = (
        positive_hidden**2 * visible_squares
        - 2 * positive_hidden * negative_hidden * cross_products
        + negative_hidden**2 * reconstruction_squares
    )
    return np.sqrt(np.maximum(squared_distances, 0))


def compute_mean_energy(rbm: RBMParameters, visible: Array, gaussian: bool) -> float:
    """Return the mean of E(v, h) over the rows of `visible`, with h set to P(h | v)."""
    logits = visible @ rbm.weights + rbm.hidden_biases
    energies = -np.vecdot(logits, compute_hidden_probabilities(rbm, visible))
    if gaussian:
        return float((energies + ((visible - rbm.visible_biases) ** 2).sum(axis=-1) / 2).mean())
    return float((energies - np.vecdot(visible, rbm.visible_biases)).mean())


def _get_width(rbm: RBMParameters) -> int:
    return rbm.weights.shape[-1]


def _select_units(rbm: RBMParameters, unit_indices: Array) -> RBMParameters:
    return RBMParameters(
        rbm.weights[..., unit_indices], rbm.visible_biases, rbm.hidden_biases[..., unit_indices]
    )


@dataclass
class _WidthSearch:
    """Early stopping for growth, on the probe's score minus a penalty for each unit."""

    config: GrowthConfig
    best_score: float = -np.inf
    best_width: int = 0
    n_probes_no_change: int = 0
    is_finished: bool = False

    def record_score(self, width: int, score: ProbeScore) -> None:
        penalized_score = score.r2_logit - self.config.unit_penalty * width
        if penalized_score > self.best_score:
            self.best_score = penalized_score
            self.best_width = width
            self.n_probes_no_change = 0
            self.is_finished = width == self.config.max_units
        else:
            self.n_probes_no_change += 1
            self.is_finished = (
                width >= defaults.SMALL_LAYER_WIDTH
                or self.n_probes_no_change == defaults.N_PROBES_NO_CHANGE
            )


@dataclass
class RBMGrower:
    """Train one RBM while selecting its number of hidden units."""

    visible: Array  # the layer's inputs, for the rows of `targets`
    targets: Targets
    probe_split: Split
    config: GrowthConfig
    rng: np.random.Generator
    layer_name: str  # for progress messages
    history: GrowthHistory = field(default_factory=GrowthHistory)

    def fit(self) -> RBMParameters:
        """Return the grown and pruned RBM, and fill in `history`."""
        rbm = self._prune_rbm(self._grow_rbm())
        self.history.units = _get_width(rbm)
        visible = self.visible[None, self.probe_split.test]
        self.history.energy = compute_mean_energy(rbm, visible, self.config.pretraining.gaussian)
        return rbm

    def _grow_rbm(self) -> RBMParameters:
        config = self.config
        n_epochs = config.pretraining.epochs
        sampler = UniformSampler(np, self.rng)
        tracked_batch = self._sample_tracked_batch()
        rbm = self._initialize_units(min(defaults.INITIAL_WIDTH, config.max_units))
        previous_distances = np.zeros((tracked_batch.shape[1], 0))
        search = _WidthSearch(config)
        for epoch in iter_with_progress(f"{self.layer_name} growth, epoch", n_epochs):
            start_time = perf_counter()
            rbm = self._train_rbm(rbm, 1, "training")
            training_end_time = perf_counter()

            is_probe_epoch = (epoch + 1) % defaults.PROBE_INTERVAL == 0
            if config.is_scale_free and is_probe_epoch and not search.is_finished:
                width = _get_width(rbm)
                search.record_score(width, self._build_probe(rbm).score_units(np.arange(width)))
                if search.is_finished:
                    rbm = _select_units(rbm, np.arange(search.best_width))
            if not search.is_finished and epoch < n_epochs - 1:
                chain = run_gibbs_chain(rbm, tracked_batch, config.pretraining, sampler)
                distances = compute_weight_distances(
                    tracked_batch[0], *(states[0] for states in chain)
                )
                n_new_units = self._count_new_units(distances, previous_distances, epoch)
                rbm = self._add_units(rbm, n_new_units)
                previous_distances = distances

            self.history.widths.append(_get_width(rbm))
            self.history.training_seconds += training_end_time - start_time
            self.history.bookkeeping_seconds += perf_counter() - training_end_time
            is_width_stable = len(set(self.history.widths[-3:])) == 1
            if search.is_finished and is_width_stable:
                break
        return rbm

    def _sample_tracked_batch(self) -> Array:
        """Return the fixed rows whose weight distances are compared between epochs."""
        n_rows = len(self.visible)
        n_tracked = min(defaults.MAX_TRACKED_ROWS, n_rows // defaults.TRACKED_ROWS_DIVISOR)
        n_tracked = max(defaults.MIN_TRACKED_ROWS, n_tracked)
        return self.visible[None, subsample_indices(np.arange(n_rows), n_tracked, self.rng)]

    def _count_new_units(self, distances: Array, previous_distances: Array, epoch: int) -> int:
        """Return how many units to add: one for each unit whose weights are not converging."""
        config = self.config
        width = distances.shape[1]
        previous_width = previous_distances.shape[1]
        distances = distances[:, :previous_width]
        instability = distances.max(axis=0) * (distances > previous_distances).mean(axis=0)
        if config.growth_exponent is None:
            threshold = instability.sum() / max(previous_width, 1) / 2
            count = min((instability > threshold).sum(), int(defaults.MAX_GROWTH_FRACTION * width))
        else:
            # The paper's threshold decays from 1.2 to 0.4 over the growth epochs.
            remaining_fraction = 1 - (epoch + 1) / config.pretraining.epochs
            threshold = 0.4 + 0.8 * remaining_fraction**config.growth_exponent
            count = (config.pretraining.learning_rate * instability > threshold).sum()
        return min(int(count), config.max_units - width)

    def _initialize_units(self, n_units: int) -> RBMParameters:
        """Draw small random weights, because units added together at zero would stay identical."""
        n_visible = self.visible.shape[1]
        init_std = n_visible**-0.5 if self.config.is_scale_free else 0.01
        return initialize_rbm(1, n_visible, n_units, init_std, self.rng)

    def _add_units(self, rbm: RBMParameters, n_units: int) -> RBMParameters:
        new_units = self._initialize_units(n_units)
        return RBMParameters(
            np.concatenate([rbm.weights, new_units.weights], axis=-1),
            rbm.visible_biases,
            np.concatenate([rbm.hidden_biases, new_units.hidden_biases], axis=-1),
        )

    def _prune_rbm(self, rbm: RBMParameters) -> RBMParameters:
        """Remove the units whose activations vary least, and retrain the others."""
        for round_index in range(defaults.N_PRUNING_ROUNDS):
            width = _get_width(rbm)
            probe = self._build_probe(rbm)
            ranking = np.argsort(-probe.activation_stds, kind="stable")
            min_width = min(defaults.INITIAL_WIDTH, width)
            widths = sorted({max(min_width, width * tenths // 10) for tenths in range(1, 11)})
            scores = {candidate: probe.score_units(ranking[:candidate]) for candidate in widths}
            self.history.pruning.append(
                [[candidate, score.accuracy] for candidate, score in scores.items()]
            )
            pruned_width = self._select_pruned_width(scores)
            rbm = _select_units(rbm, np.sort(ranking[:pruned_width]))
            if pruned_width < width or round_index == 0:
                rbm = self._train_rbm(rbm, self.config.retrain_epochs, "retraining")
        return rbm

    def _select_pruned_width(self, scores: dict[int, ProbeScore]) -> int:
        """Return the smallest width in `scores` that performs as well as the largest."""
        widths = np.array(list(scores))  # ascending
        accuracies, r2_logits = np.array(list(scores.values())).T
        is_acceptable = accuracies >= accuracies[-1]
        if self.config.is_scale_free:
            # Accuracies on few rows tie by chance, so `r2_logit` must not fall much either.
            penalty_reductions = self.config.unit_penalty * (widths[-1] - widths)
            is_acceptable &= r2_logits >= r2_logits[-1] - penalty_reductions / 2
        return int(widths[is_acceptable.argmax()])

    def _train_rbm(self, rbm: RBMParameters, epochs: int, stage: str) -> RBMParameters:
        return fit_rbm(
            rbm,
            self.visible.__getitem__,
            [np.arange(len(self.visible))],
            replace(self.config.pretraining, epochs=epochs),
            self.rng,
            f"{self.layer_name} {stage}",
        )

    def _build_probe(self, rbm: RBMParameters) -> LinearProbe:
        def compute_activations(row_indices: Array) -> Array:
            return compute_hidden_probabilities(rbm, self.visible[row_indices])[0]

        return LinearProbe(compute_activations, self.targets, self.probe_split)
