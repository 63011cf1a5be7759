# Snakemake's defaults for this workflow. Options on the command line win.
# Nothing that a job leaves half done is worth keeping: measurements live outside the outputs.
rerun-incomplete: true
# teecost locks the folder instead, so a crash needs no --unlock.
nolock: true
# A line per job, so that the progress of measuring stays in view.
quiet: [rules]
# The jobs are few and short, so choosing among them needs no solver.
scheduler: greedy
