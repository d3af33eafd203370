# The Hopfield capacity curve, and its limit for large N. 1.2 core-minutes.
seed: 1
results: results/hopfield_capacity

studies:
  capacity:
    model: hopfield
    params:
      N: [500, 1000, 2000, 4000, 8000]
      load: [0.05, 0.1, 0.12, 0.13, {start: 0.14, stop: 0.19, step: 0.005}]
    sampling: {samples: 16, realizations: 32}
