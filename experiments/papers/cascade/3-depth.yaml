name: The depth of the cascade
description: >-
  This is the paper's experiment 4, with its recipe. Each cascade is trained once with five layers,
  and its first layers are scored on the test rows. The paper finds that the accuracy rises and then
  falls with the depth, and peaks at 2, 2, 4, 2 and 3 layers on these datasets.

  Here the later layers add little. One layer is best on Breast Cancer, Dermatology and Arrhythmia,
  and more layers gain less than half a point on Chess and MNIST. Only on Chess is the best depth
  the paper's.

  The paper reports the accuracy of the best depth. "Best of each split" is an upper bound for that
  selection, which uses the test rows, and is therefore no estimate of accuracy. It too is within
  half a point of a single layer.
datasets:
  - breast_cancer
  - dermatology
  - chess
  - arrhythmia
  - {name: mnist, max_rows: 1000, protocol: official}
protocol: {kind: holdout, test_size: 0.3, repeats: 2, copies: split}
full:
  protocol.repeats: 10
  datasets.mnist.max_rows: null
  datasets.mnist.protocol: {kind: holdout, test_size: 0.3, repeats: 10, copies: split}
models:
  - kind: cascade
    name: five layers
    params: {recipe: paper, n_layers: 5}
    by_dataset:
      breast_cancer: {width: 15}
      dermatology: {width: 20}
      chess: {width: 40}
      arrhythmia: {width: 150}
      mnist: {width: 300}
