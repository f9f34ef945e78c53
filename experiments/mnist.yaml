# MNIST with its official split: 60,000 training images and 10,000 test images.
name: mnist
description: >-
  The cascade uses patch features from learned filters and data augmentation, so this result depends
  on knowing that the rows are images. Run with --set scan=false for the result on raw pixels.
seed: 0
datasets:
  - name: mnist
protocol: {kind: official}
models:
  - kind: cascade
