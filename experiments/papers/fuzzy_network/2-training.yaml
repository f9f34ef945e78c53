name: Training curves on Iris
description: >-
  The loss curves correspond to the paper's figures 3 and 4, and the accuracies to its table 3. The
  curves show the loss on the 40 validation rows; the training loss is not recorded.

  The paper selects 4 hidden units, and reports that the accuracy converges to 98% within 100
  epochs. With its membership functions, no width comes close: 4 units reach about 70%, and more add
  nothing. The loss is still falling at epoch 100, but training until early stopping adds only a few
  points. With fitted membership functions, every width reaches about 96% within 100 epochs.
datasets: [iris]
protocol: {kind: holdout, test_size: 0.2, repeats: 5, copies: split}
full:
  protocol.repeats: 50
select: none
models:
  - kind: fuzzy_network
    name: paper's bells
    params: {recipe: paper, aggregation: sum, z: [5, 6, 7], e: [1, 2, 2], l: 2}
    grid: {width: [2, 4, 8, 16]}
  - kind: fuzzy_network
    name: fitted bells
    params: {recipe: paper, aggregation: sum}
    grid: {width: [2, 4, 8, 16]}
  - kind: fuzzy_network
    name: paper's bells, up to 1,000 epochs
    params: {recipe: paper, aggregation: sum, z: [5, 6, 7], e: [1, 2, 2], l: 2, epochs: 1000}
