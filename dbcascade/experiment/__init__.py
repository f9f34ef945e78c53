"""Experiments: configuration, planning, trial execution and the run directory."""
