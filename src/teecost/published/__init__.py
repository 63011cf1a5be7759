"""What the papers published: `shipped` reads data/published, and `verify` recomputes it.

A paper with raw data has a package here, whose `read(folder)` imports the authors' files into the
tidy table and whose `statistics(tidy)` yields a row of statistics.csv for each point.
"""
