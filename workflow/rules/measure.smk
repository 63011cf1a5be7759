# data/raw is no rule's output: Snakemake deletes outputs before it runs a rule again.
CAMPAIGN = teecost.config.campaign


rule build_native:
    output:
        touch("data/derived/native.done"),
    log:
        "logs/build_native.log",
    threads: workflow.cores
    params:
        sources=teecost.content("native"),
        go_tpc="tpcc" in teecost.config.experiments and teecost.content("envs"),
    shell:
        "{teecost.step} build_native 2>&1 | tee {log}"


rule measure_hosts:
    """Measures one group of hosts that comparisons tie together."""
    input:
        rules.build_native.output,
    output:
        touch(f"data/derived/measured/{CAMPAIGN}/{{group}}.done"),
    log:
        f"logs/measure_hosts/{CAMPAIGN}/{{group}}.{teecost.started}.log",
    threads: teecost.measuring_threads
    params:
        started=teecost.started,
    shell:
        "{teecost.step} measure {wildcards.group} 2>&1 | tee -i {log}"


checkpoint finish_measuring:
    input:
        expand(rules.measure_hosts.output, group=teecost.groups),
    output:
        f"data/derived/measured/{CAMPAIGN}/finished",
    log:
        "logs/finish_measuring.log",
    shell:
        "date >{output} 2>{log}"


def after_measuring(files):
    """Keeps `files` out of the plan until the last measurement has ended.

    So nothing is drawn beside a measurement, and only what the new runs change is drawn again.
    """

    def wait(wildcards):
        if teecost.measuring:
            checkpoints.finish_measuring.get()
        return files

    return wait
