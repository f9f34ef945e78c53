"""`DenoisingAutoencoderClassifier`."""

from sklearn.datasets import load_digits

from dbcascade.models.dbn.autoencoder import DenoisingAutoencoderClassifier


def test_autoencoder_learns_digits():
    X, y = load_digits(return_X_y=True)
    model = DenoisingAutoencoderClassifier(width=64, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92
