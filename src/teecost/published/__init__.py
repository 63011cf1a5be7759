"""What the papers published: `shipped` reads data/published, and `verify` recomputes it.

A paper with raw data has a module `readers`. Its `read(folder)` turns the authors' files into tidy
rows, and its optional `for_claims(runs)` gives the points that no item shows.
"""
