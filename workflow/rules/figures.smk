import re

SUMMARY = [
    "figures/summary.html",
    f"data/derived/results/{CAMPAIGN}.csv",
    *multiext("figures/causes", ".csv", ".pdf", ".png"),
]
OF_PAPERS = [
    "figures/report.html",
    "figures/index.csv",
    "figures/claims.csv",
    "figures/macros.tex",
    *multiext("figures/overview", ".csv", ".md", ".tex"),
    *multiext("figures/appendix", ".md", ".tex"),
    *(f"figures/{file}" for paper in teecost.papers for one in paper.drawn for file in one.files),
]
FIGURES = SUMMARY + (OF_PAPERS if teecost.papers else [])


for notebook, items in teecost.notebooks.items():

    rule:
        name:
            re.sub(r"\W", "_", f"execute_{notebook}")
        input:
            teecost.sources_of(notebook),
            tables(teecost.read_by(notebook)),
            unless_current(notebook, teecost.drawn_from(notebook)),
        output:
            [shown(item, file) for item in items for file in item.files],
            [f"data/derived/items/{item.id}.json" for item in items],
            f"figures/notebooks/{notebook}.ipynb",
            f"data/derived/items/notebooks/{notebook}.json",
        log:
            f"logs/execute/{notebook}.log",
        conda:
            teecost.environment
        params:
            notebook=notebook,
            step=teecost.sealing(notebook, teecost.drawn_from(notebook)),
        shell:
            "{params.step} {output:q} -- execute_notebook {params.notebook} {input:q} 2>&1 | tee {log}"


rule check_claims:
    input:
        teecost.sources_of("claims"),
        rules.check_papers.output,
        tables(teecost.read_by("claims")),
        unless_current("claims", teecost.drawn_from("claims")),
    output:
        report("figures/claims.csv", caption="../report/claims.rst", category="Report"),
        "figures/notebooks/claims.ipynb",
        "data/derived/items/notebooks/claims.json",
    log:
        "logs/execute/claims.log",
    conda:
        teecost.environment
    params:
        step=teecost.sealing("claims", teecost.drawn_from("claims")),
    shell:
        "{params.step} {output:q} -- execute_notebook claims {input:q} 2>&1 | tee {log}"


rule write_overview:
    input:
        teecost.sources_of("overview"),
        tables(teecost.read_by("overview")),
        unless_current("overview", teecost.drawn_from("overview")),
    output:
        multiext("figures/overview", ".csv", ".md", ".tex"),
        "data/derived/items/overview.json",
        "figures/notebooks/overview.ipynb",
        "data/derived/items/notebooks/overview.json",
    log:
        "logs/execute/overview.log",
    conda:
        teecost.environment
    params:
        step=teecost.sealing("overview", teecost.drawn_from("overview")),
    shell:
        "{params.step} {output:q} -- execute_notebook overview {input:q} 2>&1 | tee {log}"


rule explain_causes:
    input:
        teecost.sources_of("causes"),
        tables(teecost.read_by("causes")),
        unless_current("causes", teecost.drawn_from("causes")),
    output:
        multiext("figures/causes", ".csv", ".pdf", ".png"),
        "figures/notebooks/causes.ipynb",
        "data/derived/items/notebooks/causes.json",
    log:
        "logs/execute/causes.log",
    conda:
        teecost.environment
    params:
        step=teecost.sealing("causes", teecost.drawn_from("causes")),
    shell:
        "{params.step} {output:q} -- execute_notebook causes {input:q} 2>&1 | tee {log}"


rule write_summary:
    input:
        measurements,
        unless_current("summary", teecost.reported_from),
    output:
        report("figures/summary.html", caption="../report/summary.rst", category="Report"),
        "data/derived/items/findings.json",
        "data/derived/items/measurements.pickle",
        f"data/derived/results/{CAMPAIGN}.csv",
    log:
        "logs/write_summary.log",
    conda:
        teecost.environment
    params:
        step=teecost.sealing("summary", teecost.reported_from),
    shell:
        "{params.step} {output:q} -- write_summary 2>&1 | tee {log}"


rule write_report:
    input:
        rules.write_summary.output,
        rules.explain_causes.output,
        rules.write_overview.output,
        rules.check_claims.output,
        expand("data/derived/items/notebooks/{notebook}.json", notebook=teecost.notebooks),
        [f"figures/{file}" for paper in teecost.papers for one in paper.drawn for file in one.files],
        expand(
            "data/derived/items/{item}.json",
            item=[one.id for paper in teecost.papers for one in paper.drawn],
        ),
        unless_current("report", teecost.reported_from),
    output:
        report("figures/report.html", caption="../report/report.rst", category="Report"),
        "figures/index.csv",
        expand("figures/notebooks/{notebook}.html", notebook=teecost.notebooks),
        "figures/notebooks/claims.html",
        "figures/notebooks/overview.html",
        "figures/notebooks/causes.html",
        "figures/macros.tex",
        multiext("figures/appendix", ".md", ".tex"),
    log:
        "logs/write_report.log",
    conda:
        teecost.environment
    params:
        step=teecost.sealing("report", teecost.reported_from),
    shell:
        "{params.step} {output:q} -- write_report 2>&1 | tee {log}"
