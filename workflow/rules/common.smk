def measuring(wildcards):
    """The input of a target that measures. It also makes the tables wait for the new runs."""
    teecost.begin_measuring()
    return expand(rules.finish_measuring.output, campaign=CAMPAIGN)


def tables(wildcards):
    if teecost.is_measuring:
        checkpoints.finish_measuring.get(**wildcards)
    experiments = teecost.experiments(wildcards)
    return expand(rules.tabulate_experiment.output, experiment=experiments, **wildcards)


def overheads(wildcards):
    """The table's age says nothing, since a job may read only a part. Its `params` hash that."""
    return ancient(checkpoints.tabulate_overheads.get(**wildcards).output[1])


def shown(item, file):
    """An item's file, which `snakemake --report` shows if it is the picture or the table."""
    if not file.endswith((".png", ".md")):
        return f"{FOLDER}/{file}"
    labels = {"item": item.label, "title": item.title}
    return report(f"{FOLDER}/{file}", "../report/item.rst", item.paper, labels=labels)
