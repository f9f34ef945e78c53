"""The fuzzy-partition ensemble of DBNs, and the fuzzy neural network."""

STORED_TYPES = {
    "fuzzy_ensemble_classifier": "ensemble:FuzzyEnsembleDBNClassifier",
    "fuzzy_network_classifier": "network:FuzzyNeuralClassifier",
    "local_networks": "ensemble:FuzzyEnsembleModel",
    "partition": "partition:Partition",
    "memberships": "memberships:MembershipEncoding",
    "bells": "memberships:Bells",
    "local_diagnostics": "ensemble:EnsembleDiagnostics",
}
