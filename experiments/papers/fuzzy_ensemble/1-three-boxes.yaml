name: Three boxes against one DBN
description: >-
  The paper's headline claim is speed: its ensemble takes 0.77 to 0.95 times as long as one global
  DBN, with the local networks trained in parallel. That reproduces only roughly, and only with a
  core for each box: the ratio is then about 0.55 to 1.2. On one core, the ensemble takes 1.5 to 2.8
  times as long, because the boxes overlap: most hold over half of the rows. With the default
  recipe, the ensemble is also slower than a single DBN on one core, and both are several times
  faster than the paper's recipe.

  In the table of times, "one core per box" is computed from a sequential fit, by replacing the sum
  of the local networks' times with their maximum. The published times include prediction, which is
  a negligible part here.

  The paper also claims that the ensemble is more accurate than a single DBN. With its recipe, that
  holds clearly on Spiral, and by about 2 points on Magic and Shuttle. The ensemble is about 2
  points worse on Adult, and level elsewhere. With the default recipe the two are within about 0.5
  points on every dataset. This shortened protocol has one split, so differences of that size may be
  noise.

  With the paper's recipe, most accuracies here are well above the published ones, for both models.
  The ensemble is 1 to 3 points below them on Adult and Waveform. The paper refers to Hinton's code
  for fine-tuning, and the recipe uses that code's conjugate gradients. The next section shows the
  effect of that choice.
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
    name: K=3 (paper)
    params: {recipe: paper, n_clusters: 3}
    by_dataset:
      spiral: {widths: [[28, 22, 19], [30, 27, 24], [38, 32, 26]]}
      gauss: {widths: [[28, 23, 18], [31, 25, 20], [25, 21, 17]]}
      adult: {widths: [[70, 60, 50], [70, 60, 60], [75, 65, 55]]}
      magic: {widths: [[55, 45, 45], [50, 50, 40], [50, 45, 40]]}
      pendigits: {widths: [[65, 65, 55], [60, 55, 50], [60, 60, 50]]}
      waveform: {widths: [[60, 60, 50], [60, 50, 45], [60, 55, 45]]}
      shuttle: {widths: [[100, 90, 80], [100, 90, 90], [95, 90, 85]]}
    published:
      accuracy: {spiral: 53.58, gauss: 94.25, adult: 83.57, magic: 80.13, pendigits: 75.92, waveform: 87.1, shuttle: 79.93}
      fit_seconds: {spiral: 5.3, gauss: 3.19, adult: 95.9, magic: 31.6, pendigits: 11.56, waveform: 9.07, shuttle: 122.59}
  # n_clusters: 1 gives a single global DBN with the same hyperparameters.
  - kind: fuzzy_ensemble
    name: global DBN (paper)
    params: {recipe: paper, n_clusters: 1}
    by_dataset:
      spiral: {widths: [[40, 40, 40]]}
      gauss: {widths: [[35, 35, 35]]}
      adult: {widths: [[70, 70, 70]]}
      magic: {widths: [[60, 60, 60]]}
      pendigits: {widths: [[65, 65, 65]]}
      waveform: {widths: [[60, 60, 60]]}
      shuttle: {widths: [[100, 100, 100]]}
    published:
      accuracy: {spiral: 53.56, gauss: 94.06, adult: 82.99, magic: 79.1, pendigits: 75.85, waveform: 86.73, shuttle: 79.95}
      fit_seconds: {spiral: 6.61, gauss: 4.12, adult: 105.05, magic: 36, pendigits: 12.43, waveform: 9.58, shuttle: 130.6}
  - {kind: fuzzy_ensemble, name: K=3, params: {n_clusters: 3}}
  - {kind: dbn, name: global DBN}
