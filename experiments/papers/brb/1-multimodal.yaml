name: The multimodal function, 1,000 points to train on and the other 9,000 to test
description: >-
  AdaBoost with the paper's trainer reaches a lower error than the published one, given enough
  iterations. The available copy of the paper does not state its iteration count. Each member here
  gets 10,000, which equals the number of loss evaluations in the 200 generations of 50 of the two
  population methods. With 200 iterations, the error is several times the published one.

  The paper plots 25 boosting rounds. Here boosting stops earlier at the paper's learning rate,
  because AdaBoost.R2 stops when a member's mean loss reaches 0.5, and each member is warm-started
  from the previous one. The default rate of 0.25 runs for more rounds. The paper's training points
  are evenly spaced, and these are sampled at random.

  The rows for the constrained optimizer, differential evolution and particle swarm are single rule
  bases, trained by the types of optimizer that the paper compares with on this function or on the
  pipeline data. They are standard implementations, not the variants that it cites: SciPy's SLSQP
  replaces MATLAB's fmincon, differential evolution is SciPy's, and the particle swarm is the basic
  algorithm. As in the paper, the constrained optimizer has a lower error than the ensemble. The
  gradient method of Chang, Wang and Yang is omitted, because the paper cites it without describing
  it.

  The paper's timing does not reproduce. It reports 60 s for the ensemble and 400 s for fmincon,
  whereas here the constrained optimizer is over 100 times faster than the ensemble with the paper's
  trainer. SLSQP receives analytic gradients here, and the paper does not say whether fmincon did.
  The default ensemble is far faster than the paper's, but still slower than SLSQP, and no more
  accurate.

  The fitted curves correspond to the paper's figures 7 and 10, and the scores by ensemble size to
  its figures 8 and 9. The rows are evenly spaced from x = -5 to 5.
datasets: [multimodal]
protocol: {kind: holdout, test_size: 0.9, copies: split}
full:
  protocol.repeats: 10
reference: brb_adaboost (paper)
models:
  - kind: brb_adaboost
    name: brb_adaboost (paper)
    params:
      <<: &initial {rules: rules/multimodal.yaml}
      trainer: paper
      learning_rate: 1
      max_iter: 10000
    published:
      rmse: {multimodal: 0.00891}
      fit_seconds: {multimodal: 60}
  - kind: brb_adaboost
    name: brb_adaboost (paper, 200 steps)
    params: {<<: *initial, trainer: paper, learning_rate: 1}
  - {kind: brb_adaboost, params: *initial}
  - kind: brb
    name: constrained optimiser
    params: {<<: *initial, trainer: slsqp}
    published:
      rmse: {multimodal: 0.00869}
      fit_seconds: {multimodal: 400}
  - {kind: brb, name: differential evolution, params: {<<: *initial, trainer: differential_evolution}}
  - {kind: brb, name: particle swarm, params: {<<: *initial, trainer: particle_swarm}}
  - {kind: brb, name: sign and halve, params: {<<: *initial, trainer: paper, max_iter: 10000}}
  - {kind: brb, params: *initial}
  - {kind: brb, name: untrained, params: {<<: *initial, max_iter: 0}}
  - xgboost
  - gbdt
