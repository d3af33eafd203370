# The BID of the triangular antiferromagnet. 1.2 core-minutes.
seed: 1
results: results/ising_triangular

studies:
  triangular:
    model: ising
    params:
      lattice: triangular
      J: -1
      L: [60, 80, 100]
      T: {start: 0.1, stop: 4, step: 0.1}
    # Below about T = 0.4 no move changes the winding sector, so equilibrium cannot be shown.
    sampling: {protocol: anneal, samples: 5000}
    analyses:
      thermodynamics: {}
      bid: {alpha_max: [0.05, 0.1]}
