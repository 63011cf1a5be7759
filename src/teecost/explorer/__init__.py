"""What notebooks/explore.ipynb imports: the choices and their widgets. The plotting stays there."""

from teecost.explorer.selection import Selection
from teecost.explorer.widgets import Explorer

__all__ = ["Explorer", "Selection"]
