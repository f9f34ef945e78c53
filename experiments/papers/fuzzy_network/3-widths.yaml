name: The hidden width, and other data
description: >-
  This sweep of the hidden width uses the default recipe, and adds two larger datasets. Four units
  are enough for Iris and Breast Cancer, but not for the ten classes of pendigits.
datasets: [iris, breast_cancer, pendigits]
protocol: {kind: holdout, test_size: 0.2, repeats: 5, copies: split}
full:
  protocol.repeats: 50
models:
  - {kind: fuzzy_network, name: width, grid: {width: [2, 4, 8, 32, 128]}}
  - {kind: fuzzy_network, name: relu, params: {activation: relu}}
