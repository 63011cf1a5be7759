"""Reads numbers that teecost did not measure."""
