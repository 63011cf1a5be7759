"""One colour and one marker for each kind of target, everywhere."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import matplotlib.colors
import seaborn as sns
from matplotlib.figure import Figure

# The width of two columns of a paper, and of one, in inches.
WIDTH = 7.0
COLUMN = 3.33
INK = "0.1"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


# Okabe and Ito's colours, a purple and a brown.
LOOKS = {
    "plain": Look("#56B4E9", "o"),
    # A plain target, where its plain baseline needs the shades.
    "twin": Look("#0072B2", "h"),
    "ssbd": Look("#E69F00", "s"),
    "gramine": Look("#C49A6C", "*"),
    "small-pages": Look("#882255", "<"),
    "proxied": Look("#6666CC", ">"),
    "bounce": Look("#999933", "d"),
    "sgx": Look("#009E73", "^"),
    "sev": Look("#D55E00", "D"),
    "sev-es": Look("#CC79A7", "v"),
    "sev-snp": Look("#F0E442", "P"),
    "tdx": Look("#999999", "X"),
    "nitro": Look("#B055A5", "p"),
}
# For the kinds that plugins add. A kind's name chooses one, so it has the same in every figure.
OTHERS = [
    Look(colour, marker)
    for colour, marker in zip(
        ("#44AA99", "#BBCC33", "#AA4455", "#332288", "#117733", "#EE8866"),
        "<>d8H*",
        strict=True,
    )
]
# Further series of one kind: how far each is from the kind's colour towards white or black.
SHADES = {"2": (0.55, "v"), "3": (-0.45, "D"), "4": (0.88, "P")}


def look(style: str) -> Look:
    """`style` is a kind of target, or "KIND/2" to "KIND/4" for further series of that kind."""
    kind, _, variant = style.partition("/")
    base = LOOKS.get(kind) or OTHERS[zlib.crc32(kind.encode()) % len(OTHERS)]
    if not variant:
        return base
    amount, marker = SHADES[variant]
    goal = 1.0 if amount > 0 else 0.0
    red, green, blue = (
        part + (goal - part) * abs(amount) for part in matplotlib.colors.to_rgb(base.colour)
    )
    colour = matplotlib.colors.to_hex((red, green, blue))
    return Look(colour, marker)


def apply() -> None:
    sns.set_theme(
        context="paper",
        style="ticks",
        font="DejaVu Sans",  # comes with matplotlib, so figures are the same on every machine
        rc={
            "font.size": 8,
            "axes.labelsize": 8,
            "axes.titlesize": 8.5,
            "xtick.labelsize": 7.5,
            "ytick.labelsize": 7.5,
            "legend.fontsize": 7.5,
            "legend.title_fontsize": 8.5,
            "legend.frameon": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.grid.axis": "y",
            "axes.linewidth": 0.7,
            "grid.color": "0.9",
            "grid.linewidth": 0.6,
            "pdf.fonttype": 42,  # publishers refuse Type 3
            "text.parse_math": False,  # a $ in a CPU's name stays a $
        },
    )


def palette(kinds: Iterable[str]) -> dict[str, str]:
    """Give each kind of target its colour, for seaborn."""
    return {kind: look(kind).colour for kind in kinds}


def new_figure(height: float) -> Figure:
    """Give an empty figure in this theme, as wide as two columns of a paper."""
    apply()
    return Figure(figsize=(WIDTH, height), layout="constrained")
