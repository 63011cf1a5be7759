"""Runs a notebook's cells in this process, and keeps its figures without saving them."""

import nbformat

from teecost import notebook as nb
from teecost.report.drawing import canvas, sheet
from teecost.study import PROJECT


def read_cells(name):
    return nbformat.read(PROJECT / "notebooks" / f"{name}.ipynb", as_version=4).cells


class Kernel:
    """`figures` has each published item's figure, and `said` the prose."""

    def __init__(self, monkeypatch, results):
        self.names, self.figures, self.said = {}, {}, []

        def open_results(*_):
            type(results).opened = results
            return results

        def save(figure, item, facts, caption):
            self.figures[item.id] = figure

        open_results.opened = results
        monkeypatch.setattr(nb, "Results", open_results)
        monkeypatch.setattr(nb, "say", self.said.append)
        monkeypatch.setattr(canvas, "save", save)
        monkeypatch.setattr(sheet.Sheet, "_locate", lambda *_: None)  # it lays the figure out

    def run(self, source):
        exec(source, self.names)

    def run_all(self, name, edit=lambda source: source):
        for cell in read_cells(name):
            if cell.cell_type == "code":
                self.run(edit(cell.source))
        return self
