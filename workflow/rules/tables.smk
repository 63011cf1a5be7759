rule tabulate_experiment:
    """Writes one experiment's inventory and tidy table, from the runs that count."""
    input:
        CONFIG,
    output:
        f"{DERIVED}/inventories/{{experiment}}.json",
        "data/derived/tables/{campaign}/{experiment}.parquet",
    log:
        "logs/{campaign}/tabulate/{experiment}.log",
    params:
        runs=teecost.runs_hash,
    shell:
        "{STEPS} {wildcards.campaign} tabulate_experiment {wildcards.experiment:q} 2>&1 | tee {log:q}"


checkpoint tabulate_overheads:
    """Any new run can change any verdict, so only now is it known which notebooks have to run."""
    input:
        CONFIG,
        tables,
    output:
        multiext(f"{FOLDER}/overheads", ".csv", ".parquet"),
        "data/derived/results/{campaign}.csv",
        multiext(f"{DERIVED}/", "problems.json", "findings.json", "period.json", "hashes.json"),
    log:
        "logs/{campaign}/tabulate_overheads.log",
    params:
        content=teecost.campaign_hash,
    shell:
        "{STEPS} {wildcards.campaign} tabulate_overheads 2>&1 | tee {log}"
