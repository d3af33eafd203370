rule summary:
    input:
        sweep.before("summary"),
    output:
        sweep.stamp("summary"),
    log:
        sweep.log("summary"),
    localrule: True
    conda:
        "../envs/spinsweep.yaml"
    params:
        job=sweep.command("summary"),
    shell:
        "{params.job} {log:q}"


rule figures:
    input:
        sweep.before("figures"),
    output:
        sweep.stamp("figures"),
    log:
        sweep.log("figures"),
    localrule: True
    conda:
        "../envs/spinsweep.yaml"
    params:
        job=sweep.command("figures"),
    shell:
        "{params.job} {log:q}"


rule report:
    input:
        sweep.before("report"),
    output:
        sweep.stamp("report"),
        sweep.report,
    log:
        sweep.log("report"),
    localrule: True
    conda:
        "../envs/spinsweep.yaml"
    params:
        job=sweep.command("report"),
    shell:
        "{params.job} {log:q}"
