# Snakemake's defaults for this workflow. Options on the command line win.
# Nothing that a job leaves half done is worth keeping: measurements live outside the outputs.
rerun-incomplete: true
# teecost.measure.lifeline locks the folder instead, so a crash needs no --unlock.
nolock: true
# A line per job, so that the progress of measuring stays in view.
quiet: [rules]
# Snakemake reads --config and --configfile before the Snakefile, and does not say what is wrong.
__use_yte__: true
__definitions__:
  - from teecost.config import early; early.prepare()
