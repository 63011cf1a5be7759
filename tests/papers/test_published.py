import functools
import http.server
import shutil
import threading

import numpy as np
import pandas as pd
import pytest

import teecost
from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.published import authors, shipped
from teecost.published.summarise import ratios
from teecost.published.verify import differences, verify
from teecost.study import PROJECT

pytestmark = pytest.mark.slow

AUTHORS = PROJECT.parent / "shared" / "authors-data"
INTRO = "sgx/Join-Benchmarks/SGXv2Scripts/data/intro.csv"
needs_files = pytest.mark.skipif(not AUTHORS.is_dir(), reason="the authors' files are not here")


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(AUTHORS, tmp_path / "copy", copy_function=shutil.copyfile)
    for folder in (path for path in tmp_path.rglob("*") if path.is_dir()):
        folder.chmod(0o755)
    return tmp_path / "copy"


@needs_files
def test_verify_published_passes_and_fails_on_one_changed_value(new_checkout, copy):
    checkout = new_checkout()
    done = checkout.snakemake("verify_published", "--config", f"authors_data={AUTHORS}")
    assert done.returncode == 0 and done.stdout.count("shipped statistics.") == 3, done.stdout
    (copy / INTRO).write_text((copy / INTRO).read_text().replace(",1478.4\n", ",1478.5\n", 1))
    done = checkout.snakemake("verify_published", "--config", f"authors_data={copy}")
    assert done.returncode == 1
    assert "intro.csv does not have its pinned checksum" in done.stdout
    assert "('fig01'," in done.stdout and "mean is shipped as 1482." in done.stdout


@needs_files
def test_a_changed_dropped_or_added_statistic_is_caught(monkeypatch):
    table = shipped.statistics("nitro").copy()
    table.loc[0, "sd"] *= 1.000001
    table.loc[1, "x"] = "invented"
    monkeypatch.setattr(shipped, "statistics", lambda paper: table)
    source = next(source for source in authors.sources() if source.paper == "nitro")
    added, dropped, changed = differences(source, AUTHORS)
    assert "not in the raw files" in added and "not shipped" in dropped and "sd is" in changed


@needs_files
def test_a_missing_or_mangled_file_is_named(copy):
    (copy / INTRO).write_text("not,the\nright,columns\n")
    for file in list((copy / "nitro").rglob("*.*")):
        file.unlink()
    with pytest.raises(
        TeecostError, match=r"(?s)(?=.*intro\.csv does not have).*nitro/.* is missing"
    ):
        verify(copy)


@needs_files
def test_downloads_go_by_commit_and_keep_only_the_pinned_bytes(copy, tmp_path):
    for source in authors.sources():
        (tmp_path / "served" / source.repository).mkdir(parents=True)
        (tmp_path / "served" / source.repository / source.commit).symlink_to(copy / source.paper)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        authors.download(tmp_path / "got", address)
        assert (tmp_path / "got" / INTRO).read_bytes() == (AUTHORS / INTRO).read_bytes()
        (copy / INTRO).write_text("tampered")
        with pytest.raises(TeecostError, match="pinned checksum"):
            authors.download(tmp_path / "again", address)
        server.shutdown()
    assert not (tmp_path / "again" / INTRO).exists()
    authors.download(tmp_path / "got", address)  # has all, so it asks for nothing
    with pytest.raises(TeecostError, match="--config authors_data=DIR"):
        authors.download(tmp_path / "again", address)


def test_load_holds_the_published_numbers(study):
    table = teecost.load()
    assert set(table["origin"]) == {"authors", "printed", "derived"}
    assert set(table["paper"]) == set(catalog.papers())
    assert set(teecost.load(origin="printed")["origin"]) == {"printed"}


@needs_files
def test_load_imports_the_authors_runs(study):
    runs = teecost.load(experiment="histogram", authors_data=AUTHORS)
    assert set(runs["origin"]) == {"authors"} and set(runs["kind"]) == {"plain", "ssbd", "sgx"}
    assert {"bins", "unroll", "variant"} <= set(runs) and runs["run"].str.contains(".csv:").all()


@pytest.mark.parametrize("paper", catalog.papers())
def test_each_printed_value_has_its_section_and_the_fields_of_its_form(paper):
    table = shipped.printed(paper)
    filled = {
        "point": "value",
        "about": "value",
        "at most": "high",
        "at least": "low",
        "range": "low high",
        "missing": "",
        "text": "",
    }
    for row in table.to_dict("records"):
        present = [name for name in ("value", "low", "high") if not np.isnan(row[name])]
        assert " ".join(present) == filled[row["form"]] and row["section"], row
    assert not table.duplicated(shipped.KEY).any()
    assert set(table["item"]) <= {"text", *(item.name for item in catalog.paper(paper).items)}


def test_the_interval_of_an_unpaired_ratio_covers():
    rng = np.random.default_rng(1)
    above, below = (
        pd.DataFrame(
            {"x": np.repeat(range(1500), n), "value": rng.normal(mean, sd, 1500 * n)}
        ).assign(file="f", target="t", kind="plain", unit="s")
        for mean, sd, n in ((150, 12, 4), (100, 3, 10))
    )
    found = ratios(above, below)
    assert 0.93 <= ((found["low"] <= 1.5) & (found["high"] >= 1.5)).mean() <= 0.97
