"""Metric definitions, metric functions and the scoring of predictions."""
