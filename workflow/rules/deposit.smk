rule deposit:
    """Packs the sources, the anonymised campaign and its figures into one archive."""
    input:
        after_measuring(FIGURES),
    output:
        "data/derived/deposit.tar.gz",
    log:
        "logs/deposit.log",
    params:
        started=teecost.started,
    shell:
        "{teecost.step} pack_deposit {output} 2>&1 | tee {log}"
