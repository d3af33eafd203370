# A rule for each analysis of the registry: thermodynamics, hamming, bid, ...
for analysis in sweep.analyses:

    rule:
        name:
            analysis
        input:
            sweep.before(analysis),
        output:
            sweep.stamp(analysis),
        log:
            sweep.log(analysis),
        localrule: True
        conda:
            "../envs/spinsweep.yaml"
        threads: sweep.threads(analysis)
        params:
            job=sweep.command(analysis),
        shell:
            "{params.job} {log:q}"
