name: The paper's literal rule, by u and by the layer threshold
description: >-
  These sweeps correspond to the paper's figure 7 and table 1. The paper finds that the accuracy
  peaks at u = 3.5 on USPS, 3.9 on MNIST and 4 on CIFAR-10. Here a small u loses accuracy on USPS
  and CIFAR-10, and u = 4 is best on MNIST and CIFAR-10, but the differences from u = 3.5 upward are
  about as large as those between seeds. On MNIST and CIFAR-10, the layer reaches this protocol's
  limit of 300 units at every u, so pruning decides its width.

  Growth depends strongly on the seed. On the same rows of USPS, a layer can stay near its initial
  10 units with one seed and grow several times as wide with another.

  The paper reports 3 layers on MNIST and 2 on CIFAR-10 at a threshold of -1500, and 2 on USPS at
  -1000. Here the energies never reach those thresholds, so every network gets the maximum of 3
  layers. The upper layers hardly grow, and they cost 5 to 22 points against a single layer.
datasets:
  - {name: usps, max_rows: 1000}
  - {name: mnist, max_rows: 1000}
  - {name: cifar10_grey, max_rows: 1000}
protocol: {kind: official, repeats: 2}
full:
  datasets.usps.max_rows: null
  datasets.mnist.max_rows: null
  datasets.cifar10_grey.max_rows: null
  max_units: 1500
select: none
models:
  - kind: dynamic_dbn
    name: u
    params: {recipe: paper, max_units: 300, max_layers: 1}
    grid: {u: [2, 3.5, 4, 6]}
  - kind: dynamic_dbn
    name: threshold
    params: {recipe: paper, max_units: 300}
    by_dataset: {usps: {u: 3.5}, mnist: {u: 3.9}, cifar10_grey: {u: 4}}
    grid: {layer_threshold: [-1500, -1000, -100]}
