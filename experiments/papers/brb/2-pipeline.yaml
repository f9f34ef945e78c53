name: Pipeline leaks under the paper's protocol
description: >-
  Bagging with the paper's trainer and 200 iterations per member is close to the published scores:
  Pearson's r reproduces, and the MSE is about 5% lower. The constrained optimizer and differential
  evolution have lower errors than published, but the comparison is biased in their favor: the
  published single rule bases were trained on 500 rows, and these on all 2,007.

  The paper's advantage of bagging over single rule bases does not reproduce. The particle swarm has
  a lower error here, and one rule base with 10,000 iterations of the paper's trainer has about the
  same, in a fraction of the time. As in the paper's figures 4 and 5, the scores improve with the
  ensemble size, but only slightly, and mostly within the first few members.

  The fitted curves correspond to the paper's figures 3 and 6; the latter uses 20 of the 25 members.
  The rows are in time order. The expert's rules underestimate the leak by more than half. The
  ensemble follows it, and errs most at its onset.

  The paper evaluates on its training rows, which rewards a flexible model such as XGBoost for
  memorizing them. The next section has the held-out results.
datasets: [oil_pipeline]
protocol: in_sample
reference: brb_bagging (paper)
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
    published:
      mse: {oil_pipeline: 0.41487}
      pearson: {oil_pipeline: 0.96557}
  - {kind: brb_bagging, params: *expert}
  - kind: brb
    name: constrained optimiser
    params: {<<: *expert, trainer: slsqp}
    published:
      mse: {oil_pipeline: 0.40724}
  - kind: brb
    name: differential evolution
    params: {<<: *expert, trainer: differential_evolution}
    published:
      mse: {oil_pipeline: 0.3773}
  - {kind: brb, name: particle swarm, params: {<<: *expert, trainer: particle_swarm}}
  - {kind: brb, name: sign and halve, params: {<<: *expert, trainer: paper, max_iter: 10000}}
  - {kind: brb, params: *expert}
  - {kind: brb, name: untrained, params: {<<: *expert, max_iter: 0}}
  - xgboost
  - gbdt
