name: Five boxes against one DBN
datasets:
  - {name: adult, max_rows: 15000}
  - magic
  - {name: shuttle, max_rows: 15000}
protocol: {kind: holdout, test_size: 0.2, copies: split}
full:
  datasets.adult.max_rows: null
  datasets.shuttle.max_rows: null
  protocol: {kind: kfold, folds: 5, repeats: 10, copies: split}
reference: global DBN (paper)
models:
  - kind: fuzzy_ensemble
    name: K=5 (paper)
    params: {recipe: paper, n_clusters: 5}
    by_dataset:
      adult: {widths: [[40, 30, 20], [45, 35, 25], [50, 40, 30], [40, 30, 30], [40, 40, 40]]}
      magic: {widths: [[30, 30, 20], [30, 25, 25], [35, 30, 30], [30, 25, 20], [30, 30, 30]]}
      shuttle: {widths: [[70, 60, 50], [75, 65, 55], [80, 70, 60], [60, 60, 60], [65, 65, 65]]}
    published:
      accuracy: {adult: 84.86, magic: 81.16, shuttle: 80.67}
      fit_seconds: {adult: 59.1, magic: 23.09, shuttle: 92.18}
  # n_clusters: 1 gives a single global DBN with the same hyperparameters.
  - kind: fuzzy_ensemble
    name: global DBN (paper)
    params: {recipe: paper, n_clusters: 1}
    by_dataset:
      adult: {widths: [[50, 50, 50]]}
      magic: {widths: [[40, 40, 40]]}
      shuttle: {widths: [[80, 80, 80]]}
    published:
      accuracy: {adult: 82.95, magic: 78.96, shuttle: 78.3}
      fit_seconds: {adult: 73.35, magic: 25.95, shuttle: 103.29}
  - {kind: fuzzy_ensemble, name: K=5, params: {n_clusters: 5}}
  - {kind: dbn, name: global DBN}
