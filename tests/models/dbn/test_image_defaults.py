import numpy as np
import pytest

from dbcascade.models.dbn.image_defaults import configure_layouts
from dbcascade.neural_network.filter_training import fit_filter_bank


@pytest.mark.parametrize("image_shape", [(8, 8, 1), (8, 30, 3), (16, 16, 3), (16, 144, 1)])
@pytest.mark.parametrize("intensity", [0, 1], ids=["blank", "binary"])
def test_every_layout_has_finite_features(image_shape, intensity):
    rng = np.random.default_rng(0)
    images = intensity * rng.integers(2, size=(2, *image_shape)).astype(np.float32)
    for layout in configure_layouts(image_shape[:2], image_shape[2], trains_filters=True):
        for config in layout.banks:
            for block in fit_filter_bank(images, config, rng).compute_blocks(images):
                assert block.size
                assert np.isfinite(block).all()
