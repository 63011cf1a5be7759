"""One colour, hatch, marker and dash for each kind of target, everywhere."""

import zlib
from dataclasses import dataclass

import matplotlib.colors
import seaborn as sns

# The width of two columns of a paper, and of one, in inches.
WIDTH = 7.0
COLUMN = 3.33
INK = "0.1"


@dataclass(frozen=True)
class Look:
    colour: str
    hatch: str
    marker: str
    dashes: tuple[float, ...]


# Okabe and Ito's colours, a purple and a brown. In grey, hatches, markers and dashes differ.
LOOKS = {
    "plain": Look("#56B4E9", "", "o", ()),
    # A plain target, where its plain baseline needs the shades.
    "twin": Look("#0072B2", "\\\\", "h", (6, 2)),
    "ssbd": Look("#E69F00", "////", "s", (4, 1.5)),
    "gramine": Look("#C49A6C", "---", "*", (2, 1)),
    "small-pages": Look("#882255", "++++", "<", (5, 1)),
    "proxied": Look("#6666CC", "//", ">", (3, 2)),
    "bounce": Look("#999933", "OO", "d", (1, 2)),
    "sgx": Look("#009E73", "xxxx", "^", (1, 1)),
    "sev": Look("#D55E00", "\\\\\\\\", "D", (4, 1.5)),
    "sev-es": Look("#CC79A7", "xxxx", "v", (1, 1)),
    "sev-snp": Look("#F0E442", "....", "P", (4, 1, 1, 1)),
    "tdx": Look("#999999", "++", "X", (6, 2)),
    "nitro": Look("#B055A5", "||||", "p", (4, 1.5)),
}
# For the kinds that plugins add. A kind's name chooses one, so it has the same in every figure.
OTHERS = [
    Look(colour, hatch, marker, (3, 1, 1, 1))
    for colour, hatch, marker in zip(
        ("#44AA99", "#BBCC33", "#AA4455", "#332288", "#117733", "#EE8866"),
        ("//", "++++", "OO", "||", "**", "xx"),
        "<>d8H*",
        strict=True,
    )
]
# Further series of one kind: how far each is from the kind's colour towards white or black.
SHADES = {"2": (0.6, "..", "v"), "3": (-0.35, "--", "D"), "4": (0.85, "oo", "P")}


def look(style: str) -> Look:
    """`style` is a kind of target, or "KIND/2" to "KIND/4" for further series of that kind."""
    kind, _, variant = style.partition("/")
    base = LOOKS.get(kind) or OTHERS[zlib.crc32(kind.encode()) % len(OTHERS)]
    if not variant:
        return base
    amount, hatch, marker = SHADES[variant]
    goal = 1.0 if amount > 0 else 0.0
    red, green, blue = (
        part + (goal - part) * abs(amount) for part in matplotlib.colors.to_rgb(base.colour)
    )
    colour = matplotlib.colors.to_hex((red, green, blue))
    return Look(colour, base.hatch + hatch, marker, (int(variant), 1, 1, 1))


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
            "hatch.linewidth": 0.4,
            "pdf.fonttype": 42,  # publishers refuse Type 3
            "text.parse_math": False,  # a $ in a CPU's name stays a $
        },
    )
