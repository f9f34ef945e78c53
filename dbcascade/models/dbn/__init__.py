"""The deep belief network, whose defaults and input preparation the other networks share."""

STORED_TYPES = {
    "dbn_classifier": "estimators:DBNClassifier",
    "dbn_regressor": "estimators:DBNRegressor",
    "denoising_autoencoder_classifier": "autoencoder:DenoisingAutoencoderClassifier",
    "network_diagnostics": "base:NetworkDiagnostics",
}
