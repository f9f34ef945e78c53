name: The cascade against DBN, XGBoost and DBN+XGBoost
description: >-
  With the paper's recipe, the cascade reproduces on Breast Cancer and Chess, and exceeds the
  published accuracy on MNIST. It is below the published accuracy on Dermatology, and far below on
  Arrhythmia, which also lowers its mean F1. On Arrhythmia the sigmoid DBNs barely beat the majority
  class, which has 54% of the rows. The paper's DBN is no better, but here the learners that use
  such networks' features improve little on them. The last section tests possible causes. The
  difference on Dermatology, under 3 of its 108 test rows, is unexplained.

  The paper's headline gains do not reproduce. It reports a mean accuracy 13.8 points above a DBN,
  6.98 above XGBoost and 4.18 above DBN+XGBoost; see the rows with "minus". With its recipe, the
  cascade here gains only 1 to 3 points over the two networks, and loses about 2 points to XGBoost,
  because of Arrhythmia. The default cascade is 1 to 3 points above all three. The published
  baselines are weak: XGBoost with its default hyperparameters is far above the published F1, and a
  single DBN is well above its published accuracy on four of the five datasets.

  The recipe follows the paper's RBM learning rate, momentum and epochs, its backpropagation
  learning rate and epochs, its widths and its scaling. The paper gives no batch size, weight
  initialization or weight decay. The recipe uses batches of 100 rows for the RBMs and of 10 to 100
  rows for backpropagation, initial weights with a standard deviation of 0.01, and an RBM weight
  decay of 0.0002. The available copy of the paper lacks its formulas and tables, so the feature
  selection rule, the tree hyperparameters and the assignment of a quarter of the features to each
  learner are also dbcascade's choices. Any of these could contribute to a difference.

  The protocols also differ. Each published cascade accuracy is the best over several depths,
  whereas the cascade here selects its depth on the training rows; a later section evaluates each
  depth. The splits here are stratified by class, and the paper's are not. This copy of Dermatology
  has 358 of the 366 rows. The paper does not state which F1 average it uses, and these results use
  weighted F1. Its mean F1 of 92.64 is outside the range of 94.69 to 98.01 that it gives for the
  same scores.

  The figure below corresponds to the paper's figures 4 and 5. Training accuracy is measured on at
  most 3,000 training rows. As in the paper, the difference between training and test accuracy is
  largest on Arrhythmia, where the cascade fits even its training rows poorly.
datasets:
  - breast_cancer
  - dermatology
  - chess
  - arrhythmia
  - {name: mnist, max_rows: 10000, protocol: official}
protocol: {kind: holdout, test_size: 0.3, repeats: 10, copies: split}
full:
  datasets.mnist.max_rows: null
  datasets.mnist.protocol: {kind: holdout, test_size: 0.3, repeats: 10, copies: split}
reference: cascade (paper)
models:
  - kind: cascade
    name: cascade (paper)
    params: {recipe: paper}
    by_dataset: &final_widths
      breast_cancer: {width: 15}
      dermatology: {width: 20}
      chess: {width: 40}
      arrhythmia: {width: 150}
      mnist: {width: 300}
    published:
      accuracy: {breast_cancer: 97.82, dermatology: 98.92, chess: 98.01, arrhythmia: 71.32, mnist: 93.24}
      weighted_f1: {mean: 92.64}
  - kind: dbn
    name: dbn (paper)
    params: {recipe: paper}
    by_dataset: *final_widths
    published:
      accuracy: {gain: 13.8}
      weighted_f1: {mean: 85.06}
  # The published DBN accuracies are from the paper's first experiment, with untuned rate and width.
  - kind: dbn
    name: dbn (paper, untuned)
    params: {recipe: paper, learning_rate: 0.1}
    by_dataset:
      breast_cancer: {width: 10}
      dermatology: {width: 40}
      chess: {width: 20}
      arrhythmia: {width: 100}
      mnist: {width: 400}
    published:
      accuracy: {breast_cancer: 68.53, dermatology: 74.54, chess: 82.86, arrhythmia: 55.09, mnist: 88.88}
  - kind: dbn_xgboost
    name: dbn_xgboost (paper)
    params: {recipe: paper}
    by_dataset: *final_widths
    published:
      accuracy: {gain: 4.18}
      weighted_f1: {mean: 91.37}
  - kind: xgboost
    published:
      accuracy: {gain: 6.98}
      weighted_f1: {mean: 81.45}
  - kind: cascade
  - kind: dbn
  - kind: dbn_xgboost
