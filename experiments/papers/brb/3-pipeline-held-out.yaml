name: Pipeline leaks on held-out rows
description: >-
  This test is not in the paper. The rows are a time series and the split is random, so a test row's
  temporal neighbors are usually in the training set.

  Neither ensemble beats the best single rule bases, and the default one is worse than a single
  default rule base. The score of one split is noisy, because a few rows at the leak's onset
  dominate the error.
datasets: [oil_pipeline]
protocol: {kind: holdout, test_size: 0.3, copies: split}
models:
  - kind: brb_bagging
    name: brb_bagging (paper)
    params:
      <<: &expert
        rules: oil_expert_rules  # in DBCASCADE_DATA
        reference_values:
          FlowDiff: [-10, -5, -3, -1, 0, 1, 2, 3]
          PressureDiff: [-0.042, -0.025, -0.01, 0, 0.01, 0.025, 0.042]
      trainer: paper
  - {kind: brb_bagging, params: *expert}
  - {kind: brb, name: constrained optimiser, params: {<<: *expert, trainer: slsqp}}
  - {kind: brb, name: differential evolution, params: {<<: *expert, trainer: differential_evolution}}
  - {kind: brb, name: particle swarm, params: {<<: *expert, trainer: particle_swarm}}
  - {kind: brb, name: sign and halve, params: {<<: *expert, trainer: paper, max_iter: 10000}}
  - {kind: brb, params: *expert}
  - {kind: brb, name: untrained, params: {<<: *expert, max_iter: 0}}
  - xgboost
  - gbdt
