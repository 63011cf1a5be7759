"""Draws and saves the figures and tables. Notebooks import it through `teecost.notebook`."""
