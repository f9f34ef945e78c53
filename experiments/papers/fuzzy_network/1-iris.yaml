name: Iris, 120 rows to train and validate on and 30 to test
description: >-
  The paper's model, as interpreted here, does not reproduce. Its three bell membership functions
  are centered on 5, 6 and 7 cm. Each is applied to all four features, and the memberships are
  summed. Those centers suit sepal length, but the other features are mostly far below them. The
  model "fitted bells (aggregation=sum)" changes only the membership functions, fitting one per
  feature and class, and recovers most of the difference.

  Other details of the paper's model are uncertain, so the difference may come from this
  interpretation. The available copy lacks the formulas for the membership function and the sum. The
  paper also removes outliers and correlated features without specifying which, and none are removed
  here.

  The paper describes one split with 30 test rows. Accuracy on such a test set varies by about 4
  points between splits, and with fitted membership functions some splits score 100%.
datasets: [iris]
protocol: {kind: holdout, test_size: 0.2, repeats: 50, copies: split}
models:
  - kind: fuzzy_network
    name: fuzzy_network (paper)
    params: {recipe: paper, aggregation: sum, z: [5, 6, 7], e: [1, 2, 2], l: 2}
    published:
      accuracy: {iris: 98}
  - kind: fuzzy_network
  - {kind: fuzzy_network, name: fitted bells, params: {recipe: paper}, grid: {aggregation: [all, sum, product]}}
