"""Training with CuPy, and with `array_api_strict`, which rejects NumPy-only operations."""

from importlib.util import find_spec

import array_api_strict
import numpy as np
import pytest
import xgboost
from sklearn.datasets import load_digits, load_iris

from dbcascade import RBM, DBNClassifier, DBNRegressor, DeepBeliefCascadeClassifier, load, save
from dbcascade.models.dbn.autoencoder import DenoisingAutoencoderClassifier
from dbcascade.utils.devices import get_device_namespace

HAS_CUPY = find_spec("cupy") is not None
REQUIRES_GPU = pytest.mark.skipif(not HAS_CUPY, reason="requires CuPy and a GPU")
PARAMS = {"width": 8, "epochs": 2, "pretrain_epochs": 1, "random_state": 0}
MODELS = {
    "rbm": RBM(5, epochs=2, random_state=0),
    "dbn": DBNClassifier(**PARAMS),
    "paper": DBNClassifier(recipe="paper", **PARAMS),
    "warp": DBNClassifier(augment=True, image_shape=(8, 8), scan=False, **PARAMS),
    "scan": DBNClassifier(augment=True, image_shape=(8, 8), **PARAMS),
    "autoencoder": DenoisingAutoencoderClassifier(**PARAMS),
    "regressor": DBNRegressor(**PARAMS),
    "cascade": DeepBeliefCascadeClassifier(folds=2, n_layers=1, **PARAMS),
}


def fit_first_layer_weights(model):
    """Fit `model` on digits, and return its first layer's weights after saving and loading."""
    X, y = load_digits(return_X_y=True)
    save(model.fit(X[:100], y[:100]), "model.dbc")
    loaded = load("model.dbc")
    if isinstance(loaded, RBM):
        return loaded.components_
    if isinstance(loaded, DeepBeliefCascadeClassifier):
        return loaded.predictor_.model.extractor.networks[0].weights[0]
    return loaded.network_.weights[0]


@pytest.mark.parametrize("model_name", MODELS)
@pytest.mark.parametrize("library", ["strict", pytest.param("cuda", marks=REQUIRES_GPU)])
def test_array_library_matches_numpy_weights(model_name, library, monkeypatch):
    expected = fit_first_layer_weights(MODELS[model_name])
    xp = array_api_strict if library == "strict" else get_device_namespace("cuda")
    for module in ("neural_network.rbm", "models.dbn.inputs"):
        monkeypatch.setattr(f"dbcascade.{module}.get_device_namespace", lambda _: xp)
    np.testing.assert_allclose(fit_first_layer_weights(MODELS[model_name]), expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore:.*(GPU|CUDA)")
@pytest.mark.parametrize("has_cuda_build", [True, False])
def test_xgboost_receives_device_only_if_built_with_cuda(monkeypatch, has_cuda_build):
    devices = set()
    original_init = xgboost.Booster.__init__

    def record_device(self, params=None, *args, **kwargs):
        if params and "objective" in params:
            devices.add(params.get("device"))
        original_init(self, params, *args, **kwargs)

    monkeypatch.setattr(xgboost.Booster, "__init__", record_device)
    monkeypatch.setattr("dbcascade.models.dbn.inputs.get_device_namespace", lambda _: np)
    monkeypatch.setattr("xgboost.build_info", lambda: {"USE_CUDA": has_cuda_build})
    DeepBeliefCascadeClassifier(device="cuda", folds=2, **PARAMS).fit(*load_iris(return_X_y=True))
    assert devices == {"cuda" if has_cuda_build else None}


@pytest.mark.skipif(HAS_CUPY, reason="requires a machine without CuPy")
def test_cuda_device_without_cupy_is_an_error(cli):
    assert "device cuda needs" in cli("run", "quick", "--device", "cuda", expect=2).err
