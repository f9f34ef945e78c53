"""The scikit-learn base classes, the objectives, the predictor and the decision rules."""
