# config -> runs on hosts -> data/raw -> tables -> notebooks -> figures/ -> report
from snakemake.utils import min_version

from teecost.papers import catalog
from teecost.commands.workflow import Invocation

min_version("9.0")

teecost = Invocation(workflow)


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/published.smk"
include: "workflow/rules/deposit.smk"


rule all:
    """Measures what the campaign lacks, then draws everything."""
    default_target: True
    input:
        after_measuring(FIGURES),


rule measure:
    """Measures what the campaign lacks."""
    input:
        rules.finish_measuring.output,


rule figures:
    """Draws everything from the data at hand, and measures nothing."""
    input:
        after_measuring(FIGURES),
    log:
        "logs/figures.log",
    conda:
        teecost.environment
    shell:
        "true"


onstart:
    teecost.begin()


onsuccess:
    teecost.conclude()
