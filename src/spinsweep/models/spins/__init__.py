"""What the models of spins on a graph share: their parameters, couplings, states and moves."""
