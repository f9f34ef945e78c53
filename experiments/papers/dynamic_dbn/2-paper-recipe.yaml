name: The paper's recipe in the same comparison
description: >-
  With its own recipe, the paper's claim of accuracy holds only on CIFAR-10, where the fixed-size
  sigmoid DBNs stay at chance level. On USPS and MNIST the dynamic DBN is 8 to 12 points less
  accurate than they are; its last layer has only 10 units. Every network with the default recipe is
  more accurate than all three. The fixed-size sigmoid DBNs use the cascade paper's hyperparameters,
  without tuning, and "same epochs" has the dynamic DBN's epochs and fine-tuning rate. The paper's
  own fixed widths are not in the available copy.

  The paper also claims shorter training and prediction times than a fixed DBN and an autoencoder.
  The claim about training holds only on USPS, against the DBN with the same epochs. That DBN trains
  faster on MNIST and CIFAR-10, and the autoencoder on all three datasets. The claim about
  prediction mostly holds, because the network is small. The default dynamic DBN takes from 0.6 to
  2.2 times as long as one default DBN.

  These results are from one seed on few rows. The next two sections show that the widths vary
  greatly between seeds.
datasets:
  - {name: usps, max_rows: 3000}
  - {name: mnist, max_rows: 2000}
  - {name: cifar10_grey, max_rows: 2000}
protocol: official
full:
  datasets.usps.max_rows: null
  datasets.mnist.max_rows: null
  datasets.cifar10_grey.max_rows: null
reference: dynamic_dbn (paper)
models:
  - kind: dynamic_dbn
    name: dynamic_dbn (paper)
    params: {recipe: paper}
    by_dataset:
      usps: {u: 3.5, layer_threshold: -1000}
      mnist: {u: 3.9, layer_threshold: -1500}
      cifar10_grey: {u: 4, layer_threshold: -1500}
  - {kind: dbn, name: dbn (sigmoid), params: {recipe: paper}}
  - kind: dbn
    name: dbn (sigmoid, same epochs)
    params: {recipe: paper, width: 200, pretrain_epochs: 100, epochs: 100, learning_rate: 0.1}
  - dynamic_dbn
  - {kind: denoising_autoencoder, params: {scan: false}}
  - {kind: dbn, params: {scan: false}}
