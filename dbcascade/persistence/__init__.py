"""Saving fitted estimators to model files, and loading them without pickle."""
