"""Equilibration, protocols and blocks of samples, for any model."""
