"""The target `figures` in a checkout with no measurements and none of the authors' files."""

import re

import pandas as pd
import pytest

from support.browser import read_offline
from teecost.analysis.points import Results
from teecost.papers import catalog
from teecost.report.drawing.sheet import Sheet
from teecost.report.drawing.tables import publish_table
from teecost.study import PROJECT

pytestmark = pytest.mark.slow

ITEMS = {
    "sev-databases": (7, 3),
    "sev-generations": (10, 3),
    "sgx": (17, 2),
    "nitro": (10, 0),
}


@pytest.fixture(scope="module")
def figures(new_checkout):
    checkout = new_checkout()
    done = checkout.snakemake("figures")
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Report: ")
    assert not (checkout.root / "data/raw").exists()
    return checkout.root / "figures"


def test_all_52_items_are_written_and_indexed(figures):
    index = pd.read_csv(figures / "index.csv", keep_default_na=False)
    assert set(zip(index["paper"], index["item"], strict=True)) == {
        (paper, name)
        for paper, (drawn, tables) in ITEMS.items()
        for name in [f"fig{n + 1:02}" for n in range(drawn)]
        + [f"table{n + 1}" for n in range(tables)]
    } | {("duckdb-sgx", "queries"), ("duckdb-sgx", "configurations")}
    assert len(index) == 52 + 2 and sum(item.diagram for item in catalog.items().values()) == 9
    for item in catalog.items().values():
        assert all((figures / file).stat().st_size > 100 for file in item.files)
    assert not index["origins"].str.contains("measured").any()
    assert index.query("missing != ''")["missing"].str.contains("To measure it: ").all()
    assert index.query("paper == 'nitro' and item == 'fig03'")["missing"].item()


def test_v5_every_item_without_a_measurement_gives_its_reason_and_a_command(figures):
    index = pd.read_csv(figures / "index.csv", keep_default_na=False)
    lacking = dict(zip(index["paper"] + "/" + index["item"], index["missing"], strict=True))
    for item in (item for item in catalog.items().values() if item.experiment):
        assert re.search(
            r"(no runs for it|did not run|needs a target).* To measure it: \w", lacking[item.id]
        )


def test_v7_the_readme_counts_the_items_and_the_claims_right(figures):
    index = pd.read_csv(figures / "index.csv", keep_default_na=False).query("paper != 'duckdb-sgx'")
    items = [catalog.item(name) for name in index["paper"] + "/" + index["item"]]
    origins = index[[not item.diagram for item in items]].set_index("paper")["origins"]
    raw = origins[["sgx", "nitro"]].str.contains("authors|derived").sum()
    blank = (origins == "").sum()
    readme = " ".join((PROJECT / "README.md").read_text().split())
    assert (
        f"{raw} are recomputed from the authors' raw data, {len(origins) - raw - blank} show"
        in readme
    )
    assert f"The other {blank} show only what you measure" in readme
    claims = pd.read_csv(figures / "claims.csv").query("paper != 'duckdb-sgx'")
    counts = claims["verdict"].value_counts()
    assert f"Of their {len(claims)} claims, {counts['agrees']} agree" in readme
    assert f"{counts['differs']} differ" in readme


def test_v4_a_figure_that_cannot_be_redrawn_says_so_and_shows_no_other_trial(figures):
    points = pd.read_csv(figures / "sev-generations/fig10.csv")
    assert set(points["form"]) == {"missing"}
    assert "In the paper: " in (figures / "sev-generations/fig10.tex").read_text()


def test_every_point_has_an_origin_and_no_bound_has_a_value(figures):
    points = pd.concat(map(pd.read_csv, figures.glob("*/*.csv")))
    assert list(points)[:9] == [
        "origin",
        "panel",
        "series",
        "x",
        "value",
        "unit",
        "n",
        "low",
        "high",
    ]
    assert set(points["origin"]) == {"authors", "printed", "derived"}
    assert (points["value"].notna() == points["form"].isin(["point", "about"])).all()
    assert points.query("origin == 'authors'")["n"].ge(1).all()


def test_a_figure_is_fit_for_a_paper(figures):
    for item in (one for one in catalog.items().values() if not one.is_table):
        pdf, latex = ((figures / f"{item.id}.{end}").read_bytes() for end in ("pdf", "tex"))
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
        assert round(points / 72, 2) == (7 if b"figure*" in latex else 3.33)
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert b"\\caption{" in latex and b"snakemake" not in latex


@pytest.mark.parametrize(
    ("kinds", "source", "line"),
    [
        ("plain ssbd", "", "measured on ssbd (no TEE)"),
        ("plain", "", "measured on plain (no TEE)"),
        ("plain sev", " [OVERRIDE]", "measured on sev [OVERRIDE]"),
        ("plain sgx gramine", "", "measured on sgx and gramine (no TEE)"),
    ],
)
def test_the_only_note_in_a_figure_is_its_origin(study, kinds, source, line):
    published = Results().points("sgx/fig03")
    own = published.assign(origin="measured", kinds=kinds, source=f"Measured{source}", file=None)
    own["override"] = bool(source)
    absent = own.assign(form="missing", panel="Empty", value=None)
    sheet = Sheet("sgx/fig03", pd.concat([published, own, absent]))
    assert [ax.get_title() for ax, _ in sheet.panels()] == ["", ""]
    sheet.publish("A note.", lacking="To measure it: a command")
    assert [one.get_text() for one in sheet.figure.texts] == [f"Origin: the authors' data; {line}."]
    assert "A note." in (study.figures / "sgx/fig03.tex").read_text()


def test_spot_values(figures):
    assert pd.read_csv(figures / "sgx/fig01.csv")["value"].round(1).tolist() == [
        59.4,
        758.2,
        1422.3,
        1482.9,
    ]
    redis = pd.read_csv(figures / "nitro/fig05.csv").query("x == 'LNE' and unit == 'ops/s'")
    assert (round(redis["value"].item()), redis["n"].item()) == (21_387, 3)
    claims = pd.read_csv(figures / "claims.csv")
    mutex = claims.query("paper == 'sgx' and recomputed == '71.4 %' and item == 'fig11'")
    assert set(mutex["verdict"]) == {"differs"} and mutex["stated"].str.endswith("75 %").all()
    assert set(claims["measured"]) == {"not measured"}


def test_the_report_opens_offline_with_every_claim(figures):
    text = " ".join(read_offline(figures).split())
    assert [one for one in pd.read_csv(figures / "claims.csv")["claim"] if one not in text] == []


def test_the_overview_the_macros_and_the_appendix(figures):
    cells, claims = (pd.read_csv(figures / f"{name}.csv") for name in ("overview", "claims"))
    assert set(cells["origin"]) == {"authors", "printed", "derived"}
    markdown = (figures / "overview.md").read_text()
    assert "[≤ 13.1 %](sev-databases/fig06.png)" in markdown
    macros = (figures / "macros.tex").read_text()
    names = re.findall(r"^\\teecostdefine\{(.*?)\}", macros, re.MULTILINE)
    assert len(names) == len(set(names))
    recomputed = claims.dropna(subset="recomputed")["id"]
    assert {f"claim/{one}/recomputed" for one in recomputed} <= set(names)
    assert r"{overview/sev-es/fio-mix/published}{127 \%}" in macros
    appendix = (figures / "appendix.md").read_text()
    assert all(f"| {one} |" in appendix for one in claims["id"])
    assert re.search(
        r"config/sev.yaml --config only=fio \| 1[78] h .*scale=night.* \| 172 GB", appendix
    )
    assert "-{}-config only=fio" in (figures / "appendix.tex").read_text()


def test_two_builds_give_the_same_bytes(figures, new_checkout):
    """Of two notebooks that between them have bars, boxes, diagrams and tables."""
    checkout = new_checkout()
    done = checkout.snakemake("figures/sgx/fig01.pdf", "figures/nitro/fig05.pdf")
    assert done.returncode == 0, done.stdout
    again = checkout.root / "figures"
    endings = (".csv", ".png", ".pdf", ".md", ".tex")
    names = [path.relative_to(again) for path in again.rglob("*") if path.suffix in endings]
    assert len(names) > 12
    assert [n for n in names if (figures / n).read_bytes() != (again / n).read_bytes()] == []


def test_a_hosts_own_words_stay_text(study):
    text = "=1+1 <b> a_b% | $x$"
    points = Results().points("sgx/table1").assign(text=text)
    publish_table("sgx/table1", pd.DataFrame({"Processor": [text]}), points)
    stem = study.figures / "sgx/table1"
    assert set(pd.read_csv(stem.with_suffix(".csv"))["text"]) == {f"'{text}"}
    assert "| =1+1 &#60;b&#62; a&#95;b% &#124; &#36;x&#36; |" in stem.with_suffix(".md").read_text()
    latex = r"=1+1 \textless{}b\textgreater{} a\_b\% \textbar{} \$x\$ \\"
    assert latex in stem.with_suffix(".tex").read_text()
