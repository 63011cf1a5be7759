# data/raw is no rule's output: Snakemake deletes outputs before it runs a rule again.
CAMPAIGN = teecost.config.campaign


rule build_native:
    output:
        touch("data/derived/native.done"),
    log:
        "logs/build_native.log",
    conda:
        teecost.environment
    threads: teecost.cores
    params:
        sources=teecost.content("native"),
        kernels=teecost.needs_kernels,
        go_tpc="tpcc" in teecost.config.experiments and teecost.content("envs"),
        step=teecost.step,
    shell:
        "{params.step} build_native 2>&1 | tee {log}"


rule check_papers:
    """Finds a mistake in a paper's folder before hours of measuring, and not after."""
    input:
        [file for paper in teecost.papers for file in teecost.files_of(paper)],
    output:
        touch("data/derived/papers.checked"),
    log:
        "logs/check_papers.log",
    conda:
        teecost.environment
    params:
        code=teecost.code,
        step=teecost.step,
    shell:
        "{params.step} check_papers 2>&1 | tee {log}"


rule measure_hosts:
    """Measures one group of hosts that comparisons tie together."""
    input:
        rules.build_native.output,
        rules.check_papers.output,
        teecost.trigger("measure"),
    output:
        touch(f"data/derived/measured/{CAMPAIGN}/{{group}}.done"),
    log:
        f"logs/measure_hosts/{CAMPAIGN}/{{group}}.{teecost.started}.log",
    conda:
        teecost.environment
    threads: teecost.measuring_threads
    params:
        step=teecost.step,
    shell:
        "{params.step} measure {wildcards.group} 2>&1 | tee -i {log}"


checkpoint finish_measuring:
    input:
        expand(rules.measure_hosts.output, group=teecost.groups),
    output:
        f"data/derived/measured/{CAMPAIGN}/finished",
    log:
        "logs/finish_measuring.log",
    conda:
        teecost.environment
    shell:
        "date >{output} 2>{log}"
