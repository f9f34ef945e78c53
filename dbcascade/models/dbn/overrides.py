"""The estimator parameters that override a network's defaults, and their documentation."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any

from dbcascade.base.parameters import resolve_auto
from dbcascade.neural_network.config import TrainingConfig
from dbcascade.schema.image_shapes import MIN_IMAGE_SIDE, get_image_size

NETWORK_DOCS = {
    "dbn_parameters": """
        width : int or "auto"
            The number of units in each hidden layer. The cascade's three networks have 1, 0.5 and
            1.5 times this width.
        depth : int
            The number of hidden layers in each network.
        augment : bool or "auto"
            Whether to train on shifted, warped or mirrored images. True requires `image_shape`.
            With patch features, "auto" uses the transforms that lower a validation error, except
            in the paper's recipe.
        image_shape : (height, width), (height, width, channels), (channels, height, width) or None
            The shape of the image in each row.
        scan : bool or "auto"
            Whether the networks read the pooled responses of convolutional filters, learned on
            small patches, instead of the pixels. "auto" scans images of 8 x 8 pixels or more,
            except in the paper's recipe.
        """,
    "pretrain_epochs": """
        pretrain_epochs : int or "auto"
            The number of epochs for each RBM. 0 skips pre-training.
        """,
    "fine_tuning_parameters": """
        epochs : int or "auto"
            The maximum number of fine-tuning epochs. Early stopping ends training once the
            validation loss stops falling.
        learning_rate : float or "auto"
            The learning rate of fine-tuning.
        """,
    "network_attributes": """
        network_ : Network
            The `weights` and `biases` of each layer, and the `widths` of the hidden layers.
        histories_ : list of TrainingHistory
            One entry, with the first layer's `filters` and each epoch's validation `losses`.
        """,
}


@dataclass(frozen=True, kw_only=True)
class NetworkOverrides:
    """The network parameters of an estimator. Those that it lacks have these defaults."""

    recipe: str = "modern"
    width: Any = "auto"
    depth: int = 2
    epochs: Any = "auto"
    pretrain_epochs: Any = "auto"
    learning_rate: Any = "auto"
    augment: Any = False
    scan: Any = False
    image_shape: Any = None
    n_jobs: int | None = 1
    device: str = "cpu"
    # A preset multiplies the default width and epochs by these.
    width_factor: float = 1
    epoch_factor: float = 1

    @classmethod
    def from_estimator(cls, estimator: Any) -> NetworkOverrides:
        names = {field.name for field in fields(cls)}
        parameters = estimator.get_params(deep=False)
        return cls(**{name: value for name, value in parameters.items() if name in names})

    @property
    def uses_patch_features(self) -> bool:
        """The value of `scan`, with "auto" resolved."""
        if self.scan != "auto":
            return self.scan
        if self.image_shape is None or self.recipe != "modern":
            return False
        return min(get_image_size(self.image_shape)) >= MIN_IMAGE_SIDE

    @property
    def recipe_variant(self) -> str:
        """The value of `recipe`, or "patches" for the modern recipe on patch features."""
        return "patches" if self.recipe == "modern" and self.uses_patch_features else self.recipe

    def apply_to(self, default: TrainingConfig) -> TrainingConfig:
        """Return `default` with every parameter that is not "auto" overridden."""
        width = resolve_auto(self.width, int(self.width_factor * default.widths[0]))
        pretrain_epochs = resolve_auto(self.pretrain_epochs, default.pretraining.epochs)
        optimizer = default.optimizer
        if optimizer == "conjugate" and self.learning_rate != "auto":
            optimizer = "momentum"  # a line search would ignore the learning rate
        warps_pixels = self.augment is True and not self.uses_patch_features
        return replace(
            default,
            optimizer=optimizer,
            widths=(width,) * self.depth,
            pretraining=replace(default.pretraining, epochs=pretrain_epochs),
            epochs=resolve_auto(self.epochs, ceil(self.epoch_factor * default.epochs)),
            learning_rate=resolve_auto(self.learning_rate, default.learning_rate),
            image_shape=tuple(self.image_shape) if warps_pixels else None,
        )
