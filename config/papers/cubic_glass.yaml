# The cubic ±J glass: the overlap's correlation lengths, over L, cross near T_c. 2.8 core-minutes.
seed: 1
results: results/cubic_glass

studies:
  glass:
    model: ising
    params:
      lattice: cubic
      couplings: bimodal
      L: [4, 6, 10]
      T: [0.97, 1.04, 1.12, 1.2, 1.29, 1.39, 1.5, 1.62]
    sampling: {protocol: tempering, samples: 32, realizations: 1024}
    analyses: [overlap, transition]
