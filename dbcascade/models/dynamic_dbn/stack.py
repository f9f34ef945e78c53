"""Depth selection: a stack of RBMs that grows one layer at a time."""

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from dbcascade.base.training_data import TrainingData
from dbcascade.model_selection.splits import Split, make_kfold_splits
from dbcascade.models.dynamic_dbn import defaults
from dbcascade.models.dynamic_dbn.growth import GrowthConfig, GrowthHistory, RBMGrower
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.neural_network.contrastive_divergence import RBMParameters
from dbcascade.neural_network.mlp import Network
from dbcascade.neural_network.pretraining import adapt_to_inputs, build_network, propagate_batch
from dbcascade.neural_network.training import TrainingHistory, fine_tune
from dbcascade.utils.arrays import Array, subsample_indices


@dataclass
class RBMStack:
    """The RBMs of a dynamic DBN, which are trained greedily from the bottom layer up."""

    inputs: Array
    data: TrainingData
    split: Split
    training_config: TrainingConfig
    growth_config: GrowthConfig
    rng: np.random.Generator
    rbms: list[RBMParameters] = field(default_factory=list)
    histories: list[GrowthHistory] = field(default_factory=list)

    def __post_init__(self) -> None:
        indices = self.split.train
        if self.growth_config.is_scale_free:
            indices = subsample_indices(indices, defaults.MAX_GROWTH_ROWS, self.rng)
        self._growth_indices = indices
        self._probe_split = self._make_probe_split()

    def add_layers_by_energy(self, threshold: float, max_layers: int) -> None:
        """Add layers while their total energy is above `threshold`, as the paper does."""
        self._add_layer()
        while len(self.rbms) < max_layers and sum(self._get_energies()) > threshold:
            self._add_layer()

    def add_layers_by_validation_loss(self, max_layers: int) -> None:
        """Add layers while each lowers the validation loss of a short fine-tuning run."""
        self._add_layer()
        if not len(self.split.test) or max_layers == 1:
            return
        best_loss = self._compute_trial_loss()
        while len(self.rbms) < max_layers and self._has_significant_top_layer():
            self._add_layer()
            loss = self._compute_trial_loss()
            if loss >= (1 - defaults.MIN_LAYER_IMPROVEMENT) * best_loss:
                if len(self.rbms) > 2 or loss > (1 + defaults.SECOND_LAYER_TOLERANCE) * best_loss:
                    self.rbms.pop()
                    self.histories.pop()
                return
            best_loss = loss

    def train_network(self, epochs: int) -> tuple[Network, TrainingHistory]:
        """Fine-tune a network that is initialized from the RBMs, for at most `epochs` epochs."""
        targets = self.data.targets
        config = replace(self.training_config, epochs=epochs)
        n_outputs = targets.objective.n_outputs
        network = build_network(self.rbms, n_outputs, config.activation, self.rng)
        return fine_tune(network, self.inputs, targets, [self.split], config, self.rng, "DBN")

    def _make_probe_split(self) -> Split:
        """Return the probe's training and validation rows, as indices into the growth rows."""
        indices = self._growth_indices
        strata = self.data.targets.strata[indices]
        group_ids = self.data.split_group_ids[indices]
        fold = make_kfold_splits(strata, group_ids, defaults.N_PROBE_FOLDS, self.rng)[0]
        max_rows = max(defaults.MIN_PROBE_ROWS, min(defaults.MAX_PROBE_ROWS, len(indices) // 2))
        return Split(
            subsample_indices(fold.train, max_rows, self.rng),
            subsample_indices(fold.test, max_rows // 2, self.rng),
        )

    def _configure_next_layer(self) -> GrowthConfig:
        config = self.growth_config
        if self.rbms:
            width_limit = self.histories[-1].units
            unit_penalty = defaults.UPPER_LAYER_PENALTY_FACTOR * config.unit_penalty
        else:
            config = replace(config, pretraining=adapt_to_inputs(config.pretraining, self.inputs))
            width_limit = len(self._growth_indices) // defaults.MIN_ROWS_PER_UNIT
            unit_penalty = config.unit_penalty
        if not config.is_scale_free:
            return config
        max_units = min(config.max_units, max(defaults.SMALL_LAYER_WIDTH, width_limit))
        return replace(config, unit_penalty=unit_penalty, max_units=max_units)

    def _add_layer(self) -> None:
        config = self._configure_next_layer()
        grower = RBMGrower(
            visible=propagate_batch(self.inputs, self.rbms, self._growth_indices[None])[0],
            targets=self.data.targets.take(self._growth_indices),
            probe_split=self._probe_split,
            config=config,
            rng=self.rng,
            layer_name=f"RBM {len(self.rbms) + 1}",
        )
        self.rbms.append(grower.fit())
        self.histories.append(grower.history)

    def _compute_trial_loss(self) -> float:
        """Return the lowest validation loss of a short fine-tuning run."""
        config = self.training_config
        max_epochs = defaults.MAX_TRIAL_STEPS * config.batch_size / len(self.inputs)
        epochs = ceil(min(max_epochs, config.epochs / defaults.TRIAL_EPOCHS_DIVISOR))
        _, history = self.train_network(epochs)
        return min(history.losses)

    def _get_energies(self) -> list[float]:
        return [history.energy for history in self.histories]

    def _has_significant_top_layer(self) -> bool:
        magnitudes = np.abs(self._get_energies())
        return bool(magnitudes[-1] >= defaults.MIN_ENERGY_FRACTION * magnitudes.sum())
