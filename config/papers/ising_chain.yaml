# The BID of the Ising chain, up to a million spins. 0.7 core-minutes.
seed: 1
results: results/ising_chain

studies:
  chain:
    model: ising
    params: {lattice: chain, T: 2, L: [10000, 30000, 100000, 300000, 1000000]}
    sampling: {samples: 2500}
    analyses:
      thermodynamics: {}
      bid: {alpha_max: [0.2, 0.6, 1]}
