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
ALL_CORES = 10_000  # Snakemake cuts a rule's threads down to --cores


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
        measuring,
        FIGURES,
    log:
        "logs/conclude/all.log",
    shell:
        "{STEPS} {CAMPAIGN} conclude all >{log} 2>&1"


rule measure:
    """Measures what the campaign lacks."""
    input:
        measuring,
    log:
        "logs/conclude/measure.log",
    shell:
        "{STEPS} {CAMPAIGN} conclude measure >{log} 2>&1"


rule figures:
    """Draws everything from the data at hand, and measures nothing."""
    input:
        FIGURES,
    log:
        "logs/conclude/figures.log",
    threads: ALL_CORES
    shell:
        "{STEPS} {CAMPAIGN} conclude figures >{log} 2>&1"
