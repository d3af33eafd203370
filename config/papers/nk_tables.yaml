# Kauffman's NK tables: the fitness of local optima, and the length of walks. 1.1 core-minutes.
seed: 1
results: results/nk_tables

studies:
  nk:
    model: nk
    params: {neighbors: [adjacent, random]}
    points:
      - {N: 8, K: [0, 2, 4, 7]}
      - {N: 16, K: [0, 2, 4, 8, 15]}
      - {N: 24, K: [0, 2, 4, 8, 16, 23]}
      - {N: 48, K: [0, 2, 4, 8, 16, 24, 47]}
      - {N: 96, K: [0, 2, 4, 8, 16, 24, 48, 95]}
    sampling: {samples: 1, realizations: 20000}
    analyses:
      walks: {optima: false}
