# data/raw is no rule's output: Snakemake deletes outputs before it runs a rule again.
# Measuring has priority. So a job that takes all cores comes after it, and can tell if it is stale.
from datetime import datetime

STARTED = f"{datetime.now():%Y%m%dT%H%M%S.%f}"


rule delete_rented:
    """Deletes any machines that an earlier command has left in a cloud."""
    input:
        CONFIG,
    output:
        touch(f"{DERIVED}/rented.deleted"),
    log:
        "logs/{campaign}/delete_rented.log",
    priority: 2
    params:
        always=STARTED,
    shell:
        "{STEPS} {wildcards.campaign} delete_rented 2>&1 | tee {log}"


rule build_native:
    """Compiles before any host is measured. It returns at once if nothing has changed."""
    input:
        CONFIG,
    output:
        touch(f"{DERIVED}/native.built"),
    log:
        "logs/{campaign}/build_native.log",
    priority: 1
    threads: ALL_CORES
    params:
        always=STARTED,
    shell:
        "{STEPS} {wildcards.campaign} build_native 2>&1 | tee {log}"


rule measure_hosts:
    """Measures one group of hosts that comparisons tie together. This machine gets all cores."""
    input:
        rules.build_native.output,
        rules.delete_rented.output if teecost.study.rented.exists() else [],
        rules.check_papers.output,
    output:
        touch(f"{DERIVED}/measured/{{group}}"),
    log:
        f"logs/{{campaign}}/measure_hosts/{{group}}.{STARTED}.log",
    priority: 1
    threads: lambda wildcards: ALL_CORES if teecost.is_local(wildcards.group) else 1
    shell:
        "{STEPS} {wildcards.campaign} measure {wildcards.group} 2>&1 | tee -i {log}"


checkpoint finish_measuring:
    input:
        expand(rules.measure_hosts.output, group=teecost.groups, allow_missing=True),
    output:
        f"{DERIVED}/measuring.finished",
    log:
        "logs/{campaign}/finish_measuring.log",
    shell:
        "date +%s.%N >{output} 2>{log}"
