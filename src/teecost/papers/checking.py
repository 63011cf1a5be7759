"""Holds the parts of a paper against each other."""

from contextlib import suppress

from teecost.claims.claim import Data
from teecost.claims.ledger import claims
from teecost.errors import TeecostError
from teecost.experiments.registry import EXPERIMENTS
from teecost.papers import catalog, notebook_views
from teecost.papers.kinds_of_work import benchmarks
from teecost.published import shipped
from teecost.targets import TARGETS


def check_paper(name: str) -> None:
    """Raise `TeecostError` for a key, in any part of a paper, that matches nothing."""
    paper = catalog.paper(name)
    notebook_views.of_module(paper)
    benchmarks([name])
    for experiment in (one for notebook in paper.notebooks for one in paper.read_by(notebook)):
        paper.require("experiment", experiment, [*EXPERIMENTS, catalog.HOSTS])
    mechanisms = (kind for item in paper.items for kind in item.mechanisms)
    for kind in (*paper.kinds, *paper.related, *mechanisms, *shipped.runs(paper)["kind"].unique()):
        paper.require("kind of target", kind, TARGETS)
    ids = [claim.id for claim in claims(name)]
    for main in paper.rests_on:
        paper.require("claim", main, ids)
    for claim in claims(name):
        if ids.count(claim.id) > 1:
            raise TeecostError(f"{paper.folder}: two claims have the id '{claim.id}'. Change one.")
        if claim.item:
            paper.require("item", claim.item, paper.places)
        for computation in filter(None, (claim.compute, claim.arithmetic)):
            with suppress(LookupError):
                computation(Data(shipped.printed(paper).head(0), paper=paper))
