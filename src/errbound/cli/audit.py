"""`errbound audit`."""

from typing import Annotated

from cyclopts import Parameter

from errbound.cli import output
from errbound.cli.options import Json


def audit(
    *routes: str,
    trials: int = 2000,
    seconds: float = 10,
    delta: float = 0.05,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    only_list: Annotated[bool, Parameter(name="--list")] = False,
    json: Json = False,
) -> int:
    """Count false certificates on distributions where the truth is known.

    It exits with status 3 if a route is shown to fail more often than delta, or if a procedure
    that is known to be invalid is not.

    Parameters
    ----------
    routes
        Names or quoted patterns, such as fit or 'compare-*'. The default is all of them.
    trials
        How many samples to draw for each route.
    seconds
        The CPU time after which a route stops short of its trials; inf is no limit.
    delta
        The chance of a false certificate. A larger one shows a fault in fewer trials.
    seed
        Seeds the samples.
    jobs
        How many cores to use; -1 is all. No trial depends on it.
    scheduler
        The address of a Dask scheduler whose workers are to run the trials.
    only_list
        Name the routes and their experiments, and run nothing.
    """
    from errbound.audit import ROUTES, audit_route, select, summary
    from errbound.report.text import facts
    from errbound.workers import on_cluster

    names = select(routes)
    if only_list:
        about = {name: ROUTES[name].about for name in names}
        output.deliver({"routes": about}, "\n".join(facts(list(about.items()))), json, None)
        return output.DONE
    findings = {}
    with on_cluster(scheduler, jobs) as workers:
        for number, name in enumerate(names, 1):
            label = f"{number}/{len(names)} {name}"
            with output.progress_bar(label) as progress:
                findings[name] = audit_route(
                    name,
                    delta,
                    trials=trials,
                    seed=seed,
                    n_jobs=workers,
                    seconds=seconds,
                    progress=progress,
                )
            if len(names) > 1:  # a log shows progress too, and an interrupted run keeps its part
                output.say(f"{label}: {findings[name].false:,} false of {findings[name].trials:,}")
    result = summary.Audit(findings, delta, seed)
    output.deliver(result.to_dict(), str(result), json, None)
    return output.DONE if result else output.NOT_MET
