"""What charts and diagrams share: the line of origin at the foot, and saving."""

import io
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from IPython.display import Image, Markdown, display
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from teecost.papers.catalog import Item
from teecost.report.cell_outputs import MARK, NOTES
from teecost.report.drawing import captions, output, theme
from teecost.report.drawing.tables import latex_text, markdown_text
from teecost.study import Study

DPI = 200
# Of a figure that is two columns wide, on a screen.
SCREEN_PIXELS = 840
ORIGIN_POINTS, ORIGIN_INCHES = 6.5, 0.16
CHARACTERS_AN_INCH = 20


def add_origin(figure: Figure, text: str) -> float:
    """Make the figure higher by a line, write `text` there, and return the inches added."""
    lines = textwrap.wrap(text, int(figure.get_figwidth() * CHARACTERS_AN_INCH))
    added = ORIGIN_INCHES * len(lines)
    figure.set_figheight(figure.get_figheight() + added)
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=ORIGIN_POINTS, color="0.25")
    return added


def lay_out(figure: Figure) -> None:
    """Fix the layout. It takes most of the time, so it is done once, and both files get it."""
    figure.set_dpi(DPI)
    if (engine := figure.get_layout_engine()) and figure.axes:
        engine.execute(figure)
    figure.set_layout_engine(None)


def find_spot(ax: Axes, x: float, y: float) -> list[float] | None:
    """After `lay_out`, give a point's place in percent from the left and the top of the page."""
    if not ax.bbox.padded(1).contains(*(pixels := ax.transData.transform((x, y)))):
        return None
    page: Any = ax.get_figure(root=True)
    across, up = page.transFigure.inverted().transform(pixels)
    return [round(100 * across, 2), round(100 - 100 * up, 2)]


def write(figure: Figure, stem: Path) -> None:
    """Write the PNG and the PDF."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    lay_out(figure)
    # Without dates and versions, equal data give equal bytes.
    (pixels := FigureCanvasAgg(figure)).draw()
    # With a palette, the picture is compressed faster and to a third of the size.
    picture = PIL.Image.fromarray(np.asarray(pixels.buffer_rgba())).convert("RGB")
    palette = picture.quantize(method=PIL.Image.Quantize.FASTOCTREE, dither=PIL.Image.Dither.NONE)
    # Each colour is a mean of similar ones, which leaves the paper a shade off white.
    palette.putpalette([255 if level > 250 else level for level in palette.getpalette() or ()])
    palette.save(stem.with_suffix(".png"), dpi=(DPI, DPI))
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


def save(figure: Figure, item: Item, facts: output.Facts, caption: list[str]) -> None:
    """Write an item's files, and show the figure with its notes. `caption` is for a paper."""
    study, inches = Study.find(), figure.get_figwidth()
    write(figure, stem := study.figures / item.id)
    latex = captions.format_latex(
        item,
        stem.with_suffix(".pdf").relative_to(study.root),
        caption,
        is_wide=inches > theme.COLUMN,
    )
    stem.with_suffix(".tex").write_text(latex, encoding="utf-8")
    output.write_facts(study, item, facts)
    pixels = round(SCREEN_PIXELS * inches / theme.WIDTH)
    image = Image(stem.with_suffix(".png").read_bytes(), width=pixels, alt=item.title)
    display(image, metadata={MARK: item.id})
    notes = Markdown(markdown_text(" ".join([*facts.notes, facts.lacking])))
    display(notes, metadata={NOTES: item.id})


def write_failure(study: Study, item: Item, error: str) -> None:
    """Write files that say why an item could not be drawn."""
    text = f"{item.label} could not be drawn: {error}"
    stem = study.figures / item.id
    stem.parent.mkdir(parents=True, exist_ok=True)
    for ending, content in {
        ".csv": "",
        ".md": markdown_text(text),
        ".tex": latex_text(text),
    }.items():
        if item.id + ending in item.files:
            stem.with_suffix(ending).write_text(content, encoding="utf-8")
    if not item.is_table:
        figure = Figure(figsize=(theme.WIDTH, 1))
        figure.text(
            0.02, 0.5, textwrap.fill(text[:400], 110), size=8, va="center", parse_math=False
        )
        write(figure, stem)
    output.write_facts(study, item, output.Facts([], text, drawn=False, error=error))


def show(figure: Figure, title: str) -> None:
    """Show a figure that is no item of a paper. `title` is for those who cannot see it."""
    figure.savefig(picture := io.BytesIO(), format="png", dpi=DPI)
    display(Image(picture.getvalue(), width=SCREEN_PIXELS, alt=title))
