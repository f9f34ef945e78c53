name: Rule bases as classifiers
description: >-
  The paper leaves classification to future work. On these two small datasets, the rule bases are
  within a point of XGBoost.
datasets: [iris, breast_cancer]
protocol: {kind: holdout, test_size: 0.3, repeats: 10, copies: split}
models: [brb, xgboost]
