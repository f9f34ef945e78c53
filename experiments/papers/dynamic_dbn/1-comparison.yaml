name: The dynamic DBN against fixed DBNs and a denoising auto-encoder
description: >-
  The paper claims that the dynamic DBN is more accurate than a fixed-size DBN and a denoising
  autoencoder, with a smaller network.

  This section tests the claim with the default recipe for all three models, and the next section
  with the paper's recipe. All three use raw pixels, without patch features. A fixed-size network is
  the most accurate on four of the five datasets. The dynamic DBN is within 0.25 points of the best
  fixed-size network on pendigits, USPS and MNIST, and 1 to 2 points below it on digits and
  CIFAR-10. The best fixed-size network is selected by test score, which favors it. The dynamic DBN
  is slightly more accurate than the autoencoder on all five datasets, by too little to be
  conclusive on one split. It is not consistently smaller: a fixed network with two layers of 300
  units has similar accuracy on USPS and MNIST with fewer parameters.
datasets:
  - {name: digits, protocol: {kind: holdout, test_size: 0.3, copies: split}}
  - {name: pendigits, protocol: {kind: holdout, test_size: 0.3, copies: split}}
  - usps
  - {name: mnist, max_rows: 10000}
  - {name: cifar10_grey, max_rows: 5000}
protocol: official
full:
  datasets.mnist.max_rows: null
  datasets.cifar10_grey.max_rows: null
  protocol.repeats: 3
models:
  - dynamic_dbn
  - {kind: denoising_autoencoder, params: {scan: false}}
  - {kind: dbn, params: {scan: false}, select: none, grid: {width: [100, 300, 600], depth: [1, 2]}}
