# The cubic glass with Gaussian couplings, as in cubic_glass.yaml.
seed: 1
results: results/gaussian_glass

studies:
  glass:
    model: ising
    params:
      lattice: cubic
      couplings: gaussian
      L: [4, 6, 8]
      T: [0.8, 0.87, 0.95, 1.04, 1.14, 1.25, 1.37, 1.5]
    sampling: {protocol: tempering, samples: 32, realizations: 1024}
    analyses: [overlap, transition]
