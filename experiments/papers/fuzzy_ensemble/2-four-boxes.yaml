name: Four boxes against one DBN
description: >-
  The model "global DBN (gradient descent)" fine-tunes at the RBM learning rate of 0.05, which is
  another interpretation of the paper. It stays at chance level on Spiral and Gauss, and is close to
  the published accuracy on Adult and Shuttle. Neither interpretation matches the paper on every
  dataset.
datasets:
  - spiral
  - gauss
  - {name: adult, max_rows: 15000}
  - magic
  - pendigits
  - waveform
  - {name: shuttle, max_rows: 15000}
protocol: {kind: holdout, test_size: 0.2, copies: split}
full:
  datasets.adult.max_rows: null
  datasets.shuttle.max_rows: null
  protocol: {kind: kfold, folds: 5, repeats: 10, copies: split}
reference: global DBN (paper)
models:
  - kind: fuzzy_ensemble
    name: K=4 (paper)
    params: {recipe: paper, n_clusters: 4}
    by_dataset:
      spiral: {widths: [[30, 20, 10], [23, 23, 14], [25, 19, 16], [23, 20, 17]]}
      gauss: {widths: [[20, 15, 10], [22, 16, 10], [24, 17, 10], [28, 23, 18]]}
      adult: {widths: [[65, 60, 50], [60, 60, 50], [60, 55, 45], [60, 55, 50]]}
      magic: {widths: [[40, 30, 30], [40, 30, 20], [45, 35, 25], [40, 40, 40]]}
      pendigits: {widths: [[50, 50, 45], [55, 55, 45], [50, 45, 45], [55, 50, 45]]}
      waveform: {widths: [[45, 45, 40], [50, 50, 40], [45, 40, 40], [50, 45, 40]]}
      shuttle: {widths: [[85, 75, 65], [80, 70, 70], [95, 85, 75], [80, 80, 80]]}
    published:
      accuracy: {spiral: 54.5, gauss: 94.88, adult: 84.17, magic: 80.71, pendigits: 76.1, waveform: 87.45, shuttle: 81.46}
      fit_seconds: {spiral: 3.97, gauss: 2.82, adult: 83.61, magic: 28.57, pendigits: 9.65, waveform: 7.55, shuttle: 112.06}
  # n_clusters: 1 gives a single global DBN with the same hyperparameters.
  - kind: fuzzy_ensemble
    name: global DBN (paper)
    params: {recipe: paper, n_clusters: 1}
    by_dataset: &global_widths
      spiral: {widths: [[30, 30, 30]]}
      gauss: {widths: [[30, 30, 30]]}
      adult: {widths: [[60, 60, 60]]}
      magic: {widths: [[50, 50, 50]]}
      pendigits: {widths: [[55, 55, 55]]}
      waveform: {widths: [[50, 50, 50]]}
      shuttle: {widths: [[90, 90, 90]]}
    published:
      accuracy: {spiral: 53.53, gauss: 94.95, adult: 83.06, magic: 78.98, pendigits: 75.65, waveform: 86.71, shuttle: 79.43}
      fit_seconds: {spiral: 4.35, gauss: 3.3, adult: 88.83, magic: 30.59, pendigits: 10.38, waveform: 7.93, shuttle: 120.63}
  - kind: fuzzy_ensemble
    name: global DBN (gradient descent)
    params: {recipe: paper, n_clusters: 1, learning_rate: 0.05}
    by_dataset: *global_widths
  - {kind: fuzzy_ensemble, name: K=4, params: {n_clusters: 4}}
  - {kind: dbn, name: global DBN}
