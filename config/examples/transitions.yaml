# T_c and the exponent nu by finite-size scaling. nu needs far more samples than T_c.
seed: 1
results: results/transitions

studies:
  square:
    model: ising
    params: {L: [16, 32, 64], T: {start: 2.21, stop: 2.33, step: 0.02}}
    sampling: {samples: 80000, keep_states: false}
    analyses: [thermodynamics, transition]

  cubic:
    model: ising
    params: {lattice: cubic, L: [8, 16, 32], T: {start: 4.47, stop: 4.55, step: 0.02}}
    sampling: {samples: 60000, keep_states: false}
    analyses: [thermodynamics, transition]

  potts_3:
    model: potts
    params: {q: 3, L: [8, 16, 32], T_over_Tc: {start: 0.97, stop: 1.03, step: 0.01}}
    sampling: {samples: 64000, keep_states: false}
    analyses: [thermodynamics, transition]

  potts_10:
    model: potts
    params: {q: 10, L: 16, T: [0.7, 0.707, 0.714]}
    sampling: {samples: 1000, keep_states: false}
    analyses: [thermodynamics, energy_histogram]

  xy:
    model: xy
    params: {L: [8, 16, 32], T: {start: 0.8, stop: 0.98, step: 0.02}}
    sampling: {samples: 20000, keep_states: false}
    analyses: [thermodynamics, transition]
