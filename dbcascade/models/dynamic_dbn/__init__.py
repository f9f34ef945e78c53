"""The dynamic DBN, which grows and prunes its own units and layers."""

STORED_TYPES = {
    "dynamic_dbn_classifier": "estimator:DynamicDBNClassifier",
    "growth_diagnostics": "estimator:GrowthDiagnostics",
    "growth_history": "growth:GrowthHistory",
}
