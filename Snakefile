# config -> runs on hosts -> data/raw -> tidy tables -> the table of overheads -> notebooks -> pages
import shlex
import sys

from snakemake.utils import min_version

from teecost.commands.workflow import Workflow

min_version("9.0")
teecost = Workflow(config, workflow.configfiles)

CAMPAIGN = teecost.config.campaign
DERIVED = "data/derived/campaigns/{campaign}"
FOLDER = "figures/campaigns/{campaign}"
CONFIG = f"{DERIVED}/config.json"
STEPS = f"{shlex.quote(sys.executable)} -m teecost.commands.steps"


wildcard_constraints:
    campaign="[^/]+",
    experiment="[^/]+",


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/config.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/sharing.smk"


rule all:
    """Measures what the campaign lacks, then draws everything."""
    default_target: True
    input:
        figures_after_measuring,
    log:
        "logs/all.log",
    shell:
        "{STEPS} {CAMPAIGN} conclude all 2>&1 | tee {log}"


rule measure:
    """Measures what the campaign lacks."""
    input:
        expand(rules.finish_measuring.output, campaign=CAMPAIGN),
    log:
        "logs/measure.log",
    shell:
        "{STEPS} {CAMPAIGN} conclude measure 2>&1 | tee {log}"


rule figures:
    """Draws everything from the data at hand, and measures nothing."""
    input:
        FIGURES,
    log:
        "logs/figures.log",
    shell:
        "{STEPS} {CAMPAIGN} conclude figures 2>&1 | tee {log}"
