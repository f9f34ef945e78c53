"""Shapley values, feature importance and prediction intervals."""
