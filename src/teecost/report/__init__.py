"""Executes the notebooks, and puts what they made on one page."""
