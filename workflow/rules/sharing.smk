rule deposit:
    """Packs the sources, the anonymised campaign and its figures into one archive."""
    input:
        FIGURES,
    log:
        "logs/deposit.log",
    threads: ALL_CORES
    shell:
        "{STEPS} {CAMPAIGN} pack_deposit data/derived/deposit.tar.gz 2>&1 | tee {log}"


rule verify_published:
    """Recomputes data/published from the authors' raw files, and fails on any difference."""
    input:
        CONFIG.format(campaign=CAMPAIGN),
    log:
        "logs/verify_published.log",
    shell:
        "{STEPS} {CAMPAIGN} verify_published 2>&1 | tee {log}"
