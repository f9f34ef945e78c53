# A small example experiment that finishes in seconds.
name: quick
seed: 0
datasets:
  - name: breast_cancer
protocol: {kind: holdout, test_size: 0.3, repeats: 3}
models:
  - kind: cascade
  - kind: xgboost
