# The phases of the Hopfield model by BID (arXiv:2601.17427). Smaller than the paper: 2.8 core-minutes.
# At the paper's size, `spinsweep check` estimates 1.4 core-hours and 37 GB.
seed: 1
results: results/hopfield_phases

studies:
  from_pattern:
    model: hopfield
    params:
      N: 1024
      load: &loads {start: 0.005, stop: 0.155, num: 16} # the paper: 31
      T: &temperatures {start: 0.1, stop: 1.6, num: 16} # the paper: 31
      noise: 0.05 # an overlap of 0.9 at the start
    sampling: &sampling {samples: 2500, realizations: 4} # the paper: 40 realizations
    analyses: [capacity, bid]

  from_noise:
    model: hopfield
    params: {N: 1024, load: *loads, T: *temperatures, noise: 0.5} # an overlap of 0
    sampling: *sampling
    analyses: [capacity, bid]

  scaling:
    model: hopfield
    params: {N: [256, 512, 1024, 2048], noise: 0.05}
    points:
      - {load: 0.02, T: 0.6} # retrieval
      - {load: 0.2, T: 0.6} # glass
      - {load: 0.02, T: 1.6} # paramagnet
    sampling: {samples: 2500, realizations: 32}
    analyses: [bid]
