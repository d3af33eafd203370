# Jobs run the Python that started Snakemake, which has spinsweep. They need nothing else.
channels:
  - conda-forge
dependencies:
  - python >=3.11
