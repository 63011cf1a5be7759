# scripts/run hands this to Snakemake. Options on the command line win.
# Nothing that a job leaves half done is worth keeping: measurements live outside the outputs.
rerun-incomplete: true
# A line per job, so that the progress of measuring stays in view.
quiet: [rules]
