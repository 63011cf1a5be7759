"""Parts of the report, without the notebooks that the whole of it needs."""

from teecost.analysis.findings import findings
from teecost.errors import describe
from teecost.report import measurements, templates


def measurements_page(campaign):
    template = templates.environment().get_template("measurements.html.j2")
    shown = {"findings": findings(campaign), "problems": describe(campaign.problems)}
    shown |= {"counted": 1, "unused": 0, "failed": [], "hosts": {}}
    shown |= {"config": campaign.config, "sections": measurements.sections(campaign)}
    return template.render(shown)
