"""Runs the stages of a config, under Snakemake or in this process."""
