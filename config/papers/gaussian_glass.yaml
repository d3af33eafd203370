# The cubic glass with Gaussian couplings, as in cubic_glass.yaml. 27 core-minutes.
seed: 1
results: results/gaussian_glass

studies:
  glass:
    model: ising
    params:
      lattice: cubic
      couplings: gaussian
      L: [3, 4, 6]
      # The sizes part only well below T_c, and only with thousands of realizations.
      T: [0.66, 0.75, 0.85, 0.95, 1.07, 1.2, 1.35, 1.5]
    sampling: {protocol: tempering, samples: 32, realizations: 3072}
    analyses: [overlap, transition]
