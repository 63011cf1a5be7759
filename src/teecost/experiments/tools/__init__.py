"""Parsers of the output of established tools, one module for each."""
