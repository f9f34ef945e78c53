"""Hyperparameters of RBM pre-training and fine-tuning."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class PretrainingConfig:
    """Hyperparameters of contrastive divergence (CD-k)."""

    epochs: int
    learning_rate: float
    batch_size: int
    momentum: float = 0.9
    weight_cost: float = 2e-4  # L2 penalty.
    gibbs_steps: int = 1
    gaussian: bool = False  # Whether the visible units are Gaussian instead of Bernoulli.
    sparsity_target: float | None = None  # Target mean activation of each hidden unit.
    max_rows: int | None = None  # Size of the random subsample to train on; None uses all rows.


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """Architecture and training hyperparameters of one network."""

    widths: tuple[int, ...]  # Number of units in each hidden layer.
    pretraining: PretrainingConfig
    epochs: int
    learning_rate: float
    batch_size: int
    activation: str = "relu"
    optimizer: Literal["adam", "momentum", "conjugate"] = "adam"
    init_std: float | None = None  # Of the initial RBM weights; None means 1 / sqrt(n_visible).
    momentum: float = 0.0
    dropout: float = 0.0
    weight_decay: float = 0.0
    max_output_learning_rate: float = inf  # Upper bound of learning_rate * widths[-1].
    adversarial_epsilon: float = 0.0  # L2 norm of the adversarial perturbation of each row.
    image_shape: tuple[int, ...] | None = None  # If set, each batch is randomly warped.
    n_augmentations: int = 1  # Versions of the training set that are concatenated in the inputs.
    n_iter_no_change: int | None = None  # Epochs without a lower validation loss before stopping.
    target_loss: float = 0.0  # Training stops when the validation loss is below this value.
