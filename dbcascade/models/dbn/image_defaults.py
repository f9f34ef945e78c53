"""Default filter banks for images, by their size and number of channels."""

from dataclasses import replace
from functools import partial

from dbcascade.neural_network.config import PretrainingConfig
from dbcascade.neural_network.filter_training import (
    FilterBankConfig,
    PoolingConfig,
    SecondLayerConfig,
)
from dbcascade.neural_network.patch_training import FeatureLayout

MIN_LARGE_PATCH_SIDE = 14  # images with a shorter side get 3 x 3 patches
MIN_MULTISCALE_SIDE = 16  # for several banks, or a second layer
MAP_STRIDE = 3  # in pixels, between the cells of the maps that a second layer reads
MAX_MAP_SIZE = 11  # in cells

_GLOBAL_POOLING = PoolingConfig(grid_size=1)


def configure_layouts(
    image_size: tuple[int, int], n_channels: int, trains_filters: bool
) -> list[FeatureLayout]:
    """Return the candidate layouts, from the most to the least dependent on position."""
    pretraining = PretrainingConfig(
        epochs=4 if trains_filters else 0,
        learning_rate=0.04,
        batch_size=200,
        gaussian=True,
        sparsity_target=0.03,
    )
    is_color = n_channels > 1
    banks = _configure_color_banks(pretraining) if is_color else _configure_gray_banks(pretraining)
    if min(image_size) >= MIN_MULTISCALE_SIDE:
        two_layer_layouts = _configure_two_layer_layouts(max(image_size), is_color, pretraining)
        return [FeatureLayout(banks), *two_layer_layouts]
    patch_size = banks[0].patch_size if min(image_size) >= MIN_LARGE_PATCH_SIDE else 3
    n_filters = 256 if is_color else 64
    return [FeatureLayout([replace(banks[0], n_filters=n_filters, patch_size=patch_size)])]


def _configure_color_banks(pretraining: PretrainingConfig) -> list[FilterBankConfig]:
    bank = partial(FilterBankConfig, pretraining=pretraining)
    return [
        bank(n_filters=192, patch_size=5, pooling=PoolingConfig(4)),
        bank(
            n_filters=128, patch_size=4, pooling=PoolingConfig(3, 1.7), threshold=0.9, downscaling=2
        ),
    ]


def _configure_gray_banks(pretraining: PretrainingConfig) -> list[FilterBankConfig]:
    """Return banks for edges, for fine textures and for coarse shapes."""
    bank = partial(FilterBankConfig, pretraining=pretraining, threshold=0.9)
    return [
        bank(n_filters=48, patch_size=4, pooling=PoolingConfig(7), threshold=0.6),
        bank(n_filters=96, patch_size=3, pooling=PoolingConfig(3, 1.5)),
        bank(n_filters=48, patch_size=5, pooling=PoolingConfig(4), downscaling=2),
    ]


def _configure_two_layer_layouts(
    max_side: int, is_color: bool, pretraining: PretrainingConfig
) -> list[FeatureLayout]:
    """Return a layout whose second layer is pooled by quadrant, and one that pools globally."""
    patch_size = 5
    map_size = min((max_side - patch_size + 1) // MAP_STRIDE, MAX_MAP_SIZE)
    regional_layer = SecondLayerConfig(
        n_filters=256,
        pooling=PoolingConfig(grid_size=2, window_width=1.5),
        map_pooling=PoolingConfig(grid_size=5, window_width=1),
        pretraining=replace(pretraining, learning_rate=0.01),
    )
    global_layer = replace(
        regional_layer,
        n_filters=1024,
        pooling=_GLOBAL_POOLING,
        map_pooling=_GLOBAL_POOLING,
        threshold=1.5,
    )
    bank = FilterBankConfig(
        n_filters=64 if is_color else 32,
        patch_size=patch_size,
        pooling=PoolingConfig(grid_size=map_size),
        pretraining=pretraining,
    )
    return [
        FeatureLayout([replace(bank, second_layer=regional_layer)]),
        FeatureLayout([replace(bank, second_layer=global_layer)], thumbnail_size=1),
    ]
