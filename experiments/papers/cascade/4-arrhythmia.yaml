name: Causes of the difference on Arrhythmia
description: >-
  Passing the original columns to the second layer closes most of the difference: about 10 of the 12
  points. The paper supports both readings. Its overview gives later layers the class vectors and
  the networks' features, as the recipe does, but a comment in its Algorithm 2 joins the class
  vectors with the "original data". That variant is still about 2 points below the published
  accuracy, and as far below XGBoost on the original columns alone. The published accuracy is thus
  within reach of boosted trees, but the networks contribute nothing to it here.

  The other causes do not explain the difference. In-sample predictions, as in Algorithm 2, give no
  gain, and together with the original columns they cost about 3 points. Selecting the depth on the
  test rows gains about 1 point, even separately in each split; see "Best of each split" for the
  model "five layers". Skipping the pre-training, whose learning rate of 1 is unusually high, does
  not help either.

  The four variants have two layers, the paper's depth for this dataset, and share their splits and
  seeds with the recipe. No model is fitted with knowledge of the test rows.
datasets: [arrhythmia]
protocol: {kind: holdout, test_size: 0.3, repeats: 5, copies: split}
full:
  protocol.repeats: 10
models:
  - kind: cascade
    name: paper recipe
    params: &paper {recipe: paper, width: 150}
    published: &published
      accuracy: {arrhythmia: 71.32}
  - kind: cascade
    name: original columns
    params: {<<: *paper, n_layers: 2, original_columns: later_layers}
    published: *published
  - kind: cascade
    name: in-sample predictions
    params: {<<: *paper, n_layers: 2, stacking: in_sample}
    published: *published
  - kind: cascade
    name: both
    params: {<<: *paper, n_layers: 2, original_columns: later_layers, stacking: in_sample}
    published: *published
  - kind: cascade
    name: no pre-training
    params: {<<: *paper, n_layers: 2, pretrain_epochs: 0}
    published: *published
  - {kind: cascade, name: five layers, params: {<<: *paper, n_layers: 5}}
  - xgboost
