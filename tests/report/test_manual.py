"""The manual's links, size, reference and tutorial."""

import os
import re
import runpy
import subprocess
import sys

import pytest
import yaml

from teecost.study import PROJECT

PAGES = sorted(PROJECT.glob("docs/*.md"))
ALL = [*PAGES, PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", PROJECT / "figures/README.md"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", ALL, ids=lambda page: str(page.relative_to(PROJECT)))
def test_every_link_resolves(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_code_names_only_pages_that_exist():
    folders = ("src", "papers", "notebooks", "config", "envs", "workflow", "native")
    files = (one for name in folders for one in PROJECT.glob(f"{name}/**/*.*") if one.is_file())
    texts = (one.read_bytes() for one in files if one.suffix != ".pyc")
    named = {name.decode() for text in texts for name in re.findall(rb"docs/([\w-]+\.md)", text)}
    assert named and named <= {page.name for page in PAGES}


def test_the_readme_leads_to_all_of_the_manual():
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current_and_has_every_key():
    page = runpy.run_path(PROJECT / "docs/write_reference.py")["compose"]()
    assert page == (PROJECT / "docs/reference.md").read_text(), "Run docs/write_reference.py."
    schema = (PROJECT / "workflow/schemas/config.schema.yaml").read_text()

    def list_keys(node):
        for name, child in node.items():
            yield from child if name == "properties" else ()
            yield from list_keys(child) if isinstance(child, dict) else ()

    keys = set(list_keys(yaml.safe_load(schema)))
    assert len(keys) > 40 and [key for key in keys if not re.search(rf"\W{key}[`,}}]", page)] == []


def test_github_runs_the_readmes_commands():
    block = re.search(r"```sh\n(.*?)```", (PROJECT / "README.md").read_text(), re.S)[1]
    job = yaml.safe_load((PROJECT / ".github/workflows/ci.yml").read_text())["jobs"]["readme"]
    commands = [line.partition("#")[0].strip() for line in block.splitlines()]
    assert job["strategy"]["matrix"]["command"] == commands


@pytest.mark.slow
def test_the_tutorials_commands_do_what_it_says(new_checkout):
    checkout = new_checkout()
    # The environment of these tests is the one that scripts/run would create.
    (script := checkout.root / "scripts/run").parent.mkdir()
    script.write_text('#!/bin/sh\nexec "$@"\n')
    script.chmod(0o755)
    blocks = re.findall(r"```sh\n(.*?)```", (PROJECT / "docs/tutorial.md").read_text(), re.S)
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}  # noqa: PTH120
    command, environment = ["sh", "-ec", "".join(blocks)], checkout.environment | path
    done = subprocess.run(
        command, cwd=checkout.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "n=10)" in done.stdout and "data/raw/tutorial/command/" in done.stdout
    assert "from 10 pairs" in (checkout.root / "figures/summary.html").read_text()
