# Overlap and BID over load and temperature, from one chain per realization that starts at a pattern.
seed: 1
results: results/examples

studies:
  hopfield_phases:
    model: hopfield
    params:
      N: 512
      load: {start: 0.01, stop: 0.21, step: 0.02}
      T: {start: 0.1, stop: 1.7, step: 0.16}
      noise: 0.05 # an overlap of 0.9 at the start
    sampling: {samples: 1000, realizations: 8}
    analyses: [capacity, bid]
