"""What notebooks/explore.ipynb imports: the choices and their widgets. The plotting stays there."""

from teecost.report.explorer.selection import Selection
from teecost.report.explorer.widgets import Explorer

__all__ = ["Explorer", "Selection"]
