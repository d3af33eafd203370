cores: all
# The results folder has a lock of its own, which ends with its process, even after kill -9.
nolock: true
rerun-incomplete: true
# Stamps are named after all that they depend on.
rerun-triggers: mtime
scheduler: greedy
keep-going: true
quiet: [rules, host]
