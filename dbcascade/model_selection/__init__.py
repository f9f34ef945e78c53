"""Train/test splits, duplicate and leakage detection, score estimates and significance tests."""
