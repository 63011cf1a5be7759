"""What charts and diagrams share: the note at the foot, and saving."""

import re
import textwrap
from pathlib import Path

from IPython.display import Image, display
from matplotlib.figure import Figure

from teecost.catalog import Item
from teecost.drawing import output
from teecost.study import Study

DPI = 200
NOTE_SIZE = 6.5
NOTE_CHARACTERS = 135
NOTE_LINE_INCHES = 0.11


def note_lines(sentences: list[str]) -> list[str]:
    # A command must not break at its dashes, nor a number from its percent sign.
    texts = (text.replace(" %", "\N{NO-BREAK SPACE}%") for text in sentences)
    texts = (part for text in texts for part in re.split(" (?=To measure it:)", text))
    return [
        line for t in texts for line in textwrap.wrap(t, NOTE_CHARACTERS, break_on_hyphens=False)
    ]


def write(figure: Figure, stem: Path) -> None:
    """Write the PNG and the PDF."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    # Laying out takes most of the time, so it is done once, and both files get the same.
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    # Without dates and versions, equal data give equal bytes.
    figure.savefig(stem.with_suffix(".png"), dpi=DPI, metadata={"Software": None})
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


def save(figure: Figure, item: Item, facts: output.Facts) -> None:
    """Write an item's files, and show the figure."""
    study = Study.find()
    write(figure, stem := study.figures / item.id)
    output.write_facts(study, item, facts)
    image = Image(stem.with_suffix(".png").read_bytes(), width=840, alt=item.title)
    display(image, metadata={output.MARK: item.id})
