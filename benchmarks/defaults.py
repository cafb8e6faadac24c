"""How often the default options give a false claim on data as people really have it.

    python benchmarks/defaults.py [--trials 400] [--seconds 20] [--jobs 2]

Each line is a route of the audit, in which the truth is known. A refusal claims nothing. A valid
claim may fail with a chance of exactly delta, so a rate is too high only if its interval is.
"""

import argparse

from errbound.audit import audit_route

CASES = {
    "a repeated patient_id in fit": "fit-found-group",
    "the same, for a regressor": "fit-regression-found-group",
    "the same, for a fitted estimator": "estimator-found-group",
    "copied rows in fit": "fit-distinct-rows",
    "a sorted table with few possible shuffles": "fit-few-shuffles",
    "groups that outlast the file, with a time": "fit-time-stays",
    "segments of several columns": "fit-segments-columns",
    "a repeated user_id in certify": "file-users",
    "an item with ten epochs": "file-epochs",
    "a log that declares clusters": "file-clusters",
    "promptfoo's repeats": "file-repeats",
    "copied rows in certify": "file-copies",
    "pass@k on several models": "file-pass-at-models",
    "pass@k on samples listed twice": "file-pass-at-twice",
    "a cost in dollars, with no range": "file-amount",
    "a question in several languages, in compare": "compare-file-slices",
    "a repeated user_id in compare": "compare-file-users",
    "an amount in compare": "compare-file-amount",
    "a worse challenger, and a baseline with gaps": "gate-gaps-pass",
    "the best of models with gaps": "compare-gaps-best",
    "a gate over tasks, one of which collapsed": "gate-tasks-collapse",
    "a gate's interval": "gate-interval",
    "a threshold on rounded scores": "threshold-rounded",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seconds", type=float, default=20, help="of CPU time for each case")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    print("| case | route | false | trials | rate | caught |\n|---|---|---|---|---|---|")
    for case, route in CASES.items():
        limits = {"trials": arguments.trials, "seconds": arguments.seconds}
        finding = audit_route(route, n_jobs=arguments.jobs, **limits)
        cells = [case, f"`{route}`", finding.false, finding.trials, f"{finding.rate:.1%}"]
        print(
            "|", " | ".join(map(str, [*cells, "yes" if finding.caught else "no"])), "|", flush=True
        )


if __name__ == "__main__":
    main()
