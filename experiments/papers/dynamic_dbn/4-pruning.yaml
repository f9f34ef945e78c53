name: Pruning with and without retraining
description: >-
  The paper's figure 8 compares two rounds of pruning and retraining with direct pruning. Its rounds
  remove 20% and 10% of the units on MNIST, 40% and 10% on USPS, and 20% and 20% on CIFAR-10. In
  total that is 2.8, 1.5 and 1.8 times as much as direct pruning. Here round 1 is direct pruning,
  and the table compares the totals after a second round with and without retraining, for one layer.

  The benefit of retraining reproduces on MNIST, where it removes about four times as many units at
  nearly the same accuracy. It does not on CIFAR-10, where either variant removes over 80% of the
  units, and on USPS hardly any unit is pruned. The mean test accuracy is slightly lower with
  retraining on all three datasets, whereas the paper finds it higher at equal pruning rates.

  The procedures differ. The paper retrains at each pruning rate before it selects one. Here a
  linear probe selects the rate on validation rows, and only that rate is retrained. The layers on
  MNIST and CIFAR-10 reach this protocol's limit of 300 units. On USPS, with all of its rows, the
  seed alone decides whether the layer stays at 10 units or grows beyond 100.
datasets:
  - usps
  - {name: mnist, max_rows: 3000}
  - {name: cifar10_grey, max_rows: 3000}
protocol: {kind: official, repeats: 3}
full:
  datasets.mnist.max_rows: null
  datasets.cifar10_grey.max_rows: null
  max_units: 1500
models:
  - kind: dynamic_dbn
    name: with retraining
    params: &one_layer {recipe: paper, max_units: 300, max_layers: 1}
    by_dataset: &exponents {usps: {u: 3.5}, mnist: {u: 3.9}, cifar10_grey: {u: 4}}
  - kind: dynamic_dbn
    name: without retraining
    params: {<<: *one_layer, retrain_epochs: 0}
    by_dataset: *exponents
