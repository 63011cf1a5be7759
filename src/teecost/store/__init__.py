"""The raw store: a folder per run, which appears whole and never changes."""
