"""Workloads, each with its grid, its command, its parser and the check of its answer."""
