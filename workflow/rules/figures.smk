import re

# What each of the notebooks that belong to no paper writes.
GENERAL = {"causes": ["causes.csv", "causes.pdf", "causes.png"]}
if teecost.papers:
    GENERAL["claims"] = ["claims.csv"]
    GENERAL["overview"] = ["overview.csv", "overview.md", "overview.tex"]


for notebook in [*teecost.notebooks, *GENERAL]:
    items = teecost.notebooks.get(notebook, [])

    rule:
        name:
            re.sub(r"\W", "_", f"execute_{notebook}")
        input:
            RECORDS,
            teecost.sources_of(notebook),
            overheads,
        output:
            [shown(item, file) for item in items for file in item.files],
            [f"{FOLDER}/{file}" for file in GENERAL.get(notebook, [])],
            [f"{DERIVED}/items/{item.id}.json" for item in items],
            f"{FOLDER}/notebooks/{notebook}.ipynb",
            f"{DERIVED}/items/notebooks/{notebook}.json",
        log:
            f"logs/{{campaign}}/execute/{notebook}.log",
        params:
            notebook=notebook,
            content=lambda wildcards, name=notebook: teecost.notebook_hash(name, wildcards.campaign),
        shell:
            "{STEPS} {wildcards.campaign} execute_notebook {params.notebook} 2>&1 | tee {log}"


rule write_summary:
    input:
        RECORDS,
        overheads,
    output:
        report(f"{FOLDER}/summary.html", "../report/summary.rst", "Report"),
    log:
        "logs/{campaign}/write_summary.log",
    params:
        content=teecost.results_hash,
    shell:
        "{STEPS} {wildcards.campaign} write_summary 2>&1 | tee {log}"


rule write_report:
    input:
        overheads,
        ancient(rules.check_papers.output),
        [f"{DERIVED}/items/notebooks/{name}.json" for name in [*teecost.notebooks, *GENERAL]],
    output:
        report(f"{FOLDER}/report.html", "../report/report.rst", "Report"),
        multiext(f"{FOLDER}/", "index.csv", "macros.tex", "appendix.md", "appendix.tex"),
        [f"{FOLDER}/notebooks/{name}.html" for name in [*teecost.notebooks, *GENERAL]],
        directory(f"{FOLDER}/runs"),
        f"{DERIVED}/outcomes.json",
    log:
        "logs/{campaign}/write_report.log",
    params:
        content=teecost.results_hash,
    shell:
        "{STEPS} {wildcards.campaign} write_report 2>&1 | tee {log}"


rule switch_campaign:
    """Empties figures/ if it shows another campaign, so that it never holds a mix."""
    input:
        RECORDS,
        ancient(CONFIG.format(campaign=CAMPAIGN)),
    output:
        "figures/campaign.txt",
    log:
        "logs/switch_campaign.log",
    params:
        shown=[CAMPAIGN, *teecost.config.papers],
    shell:
        "{STEPS} {CAMPAIGN} switch_campaign 2>&1 | tee {log}"


rule show_file:
    input:
        f"figures/campaigns/{CAMPAIGN}/{{file}}",
        rules.switch_campaign.output,
    output:
        r"figures/{file,(?!campaigns/|campaign\.txt).+}",
    log:
        "logs/show_file/{file}.log",
    threads: ALL_CORES
    shell:
        "{STEPS} {CAMPAIGN} show_file {wildcards.file:q} 2>&1 | tee {log:q}"


FILES = [
    *("overheads.csv", "summary.html", *["report.html"] * bool(teecost.papers)),
    *(file for files in GENERAL.values() for file in files),
    *(file for items in teecost.notebooks.values() for item in items for file in item.files),
]
FIGURES = [*(f"figures/campaigns/{CAMPAIGN}/{file}" for file in FILES), "figures/campaign.txt"]
