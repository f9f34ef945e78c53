# The initial rule base of Wu et al. (2016), Table 2.
attributes: [x1]
utilities: [-0.5, 0, 0.5, 1, 1.5]
rules:
  - {when: [-5], beliefs: [0, 0.9999, 0.0001, 0, 0]}
  - {when: [-2], beliefs: [0, 0, 1, 0, 0]}
  - {when: [0], beliefs: [0, 0.95, 0.05, 0, 0]}
  - {when: [2], beliefs: [0, 0, 0, 1, 0]}
  - {when: [5], beliefs: [0, 0.9998, 0.0002, 0, 0]}
