seed: 1
results: results

studies:
  ising_bid:
    model: ising
    params:
      L: [30, 100]
      T: [1.5, 1.8, 2.0, 2.1, 2.2, 2.27, 2.3, 2.4, 2.5, 2.7, 3.0, 4.0]
    sampling: {samples: 5000}
    analyses:
      thermodynamics: {}
      bid: {alpha_max: [0.05, 0.1, 0.2, 0.3, 0.4]}

  hopfield_capacity:
    model: hopfield
    params:
      N: [500, 1000, 2000]
      load: [0.06, 0.1, {start: 0.12, stop: 0.2, step: 0.01}, 0.24]
    sampling: {samples: 32, realizations: 32}
