# The BID of the square Ising model on the paper's 49 temperatures. Full size: 1.3 core-minutes.
seed: 1
results: results/ising_square

studies:
  square:
    model: ising
    params:
      L: {start: 30, stop: 100, step: 10}
      T: [{start: 1, stop: 4, step: 0.1}, {start: 2.2, stop: 2.4, step: 0.01}]
    sampling: {samples: 5000}
    analyses:
      thermodynamics: {}
      bid: {alpha_max: [0.1, 0.2, 0.3]}
