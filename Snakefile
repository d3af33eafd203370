# Runs config/config.yaml, or the file given with --configfile.
include: "workflow/Snakefile"


rule default:
    default_target: True
    input:
        rules.all.input,
