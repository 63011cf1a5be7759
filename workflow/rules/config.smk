# Snakemake sees changed `params` by its records. If those are deleted, this input is new too.
RECORDS = Path(".snakemake/teecost-records")
if not RECORDS.exists():
    RECORDS.parent.mkdir(exist_ok=True)
    RECORDS.touch()


rule resolve_config:
    input:
        RECORDS,
    output:
        CONFIG,
    log:
        "logs/{campaign}/resolve_config.log",
    priority: 1
    params:
        given=teecost.given,
        content=teecost.config_hash,
    shell:
        "{STEPS} {wildcards.campaign} resolve_config {params.given:q} 2>&1 | tee {log}"


rule check_papers:
    """Finds a mistake in a paper's folder before hours of measuring, and not after."""
    input:
        RECORDS,
        teecost.sources_of("claims"),
        ancient(CONFIG),
    output:
        touch(f"{DERIVED}/papers.checked"),
    log:
        "logs/{campaign}/check_papers.log",
    priority: 1
    params:
        code=teecost.code,
    shell:
        "{STEPS} {wildcards.campaign} check_papers 2>&1 | tee {log}"
