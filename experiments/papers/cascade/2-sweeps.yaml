name: The depth, width and learning rate of one DBN
description: >-
  These are the paper's experiments 1 to 3. With two splits, or one for MNIST, differences of a
  point or two are noise.

  Depth. The paper finds two hidden layers best on every dataset. Here the depth matters little: two
  layers are best or tied on three datasets, but four are best on Chess, and one on MNIST.

  Width. The paper's optima are 15, 20, 40, 150 and 300 units, in the order of the columns. They are
  within about a point of the best width on Breast Cancer, Dermatology and MNIST, and 2 points below
  it on Chess. As in the paper, too many units reduce the accuracy, severely so on the two smallest
  datasets. No width learns much on Arrhythmia, where the majority class has 54% of the rows.
  Training is also unstable there: a mean near 34% combines a usual fit with one that ends far below
  the majority class.

  Learning rate. The paper finds rates of 0.1 to 0.3 best, and training unstable above them. That
  does not reproduce. A rate of 1 is as accurate as its choice of 0.2 to within a point on Breast
  Cancer and Dermatology, and more accurate on Chess and MNIST. The unstable fit on Arrhythmia
  occurs at every rate from 0.1.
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
select: none
models:
  - kind: dbn
    name: depth
    params: {recipe: paper, learning_rate: 0.1}
    by_dataset:
      breast_cancer: {width: 10}
      dermatology: {width: 40}
      chess: {width: 20}
      arrhythmia: {width: 100}
      mnist: {width: 400}
    grid: {depth: [1, 2, 3, 4, 5]}
  - kind: dbn
    name: width
    params: {recipe: paper, learning_rate: 0.1}
    grid: {width: [10, 15, 20, 40, 100, 150, 300, 400]}
  - kind: dbn
    name: rate
    params: {recipe: paper}
    by_dataset:
      breast_cancer: {width: 15}
      dermatology: {width: 20}
      chess: {width: 40}
      arrhythmia: {width: 150}
      mnist: {width: 300}
    grid: {learning_rate: [0.02, 0.1, 0.2, 0.3, 0.5, 1]}
