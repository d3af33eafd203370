# The BID across the first-order transition of Potts q = 8. 4.4 core-minutes.
seed: 1
results: results/potts

studies:
  potts:
    model: potts
    params:
      q: 8
      L: [60, 80, 100]
      T:
        - {start: 0.5, stop: 1, step: 0.1}
        - {start: 0.71, stop: 0.738, step: 0.004}
        - {start: 0.748, stop: 0.768, step: 0.004}
    # Next to the transition, at 0.7449, a pilot would otherwise run six times as long.
    sampling: {samples: 5000, max_sweeps: 40000}
    analyses:
      thermodynamics: {}
      bid: {alpha_min: 0.01, alpha_max: [0.1, 0.2]}
