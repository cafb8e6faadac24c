"""What a cache's earlier runs mean for a new one: what it pays for, and which scores it may use."""

from itertools import product

from msgspec import UNSET
from msgspec.structs import replace

from errbound.errors import InputError
from errbound.guarantee import keys
from errbound.results.selection.cache import Cache, RunLine
from errbound.results.selection.content import content_digest
from errbound.results.selection.race import SelectionPlan
from errbound.wording import counted


def begin_run(
    plan: SelectionPlan, cache: Cache, scorer: str, keep_scores: bool
) -> tuple[SelectionPlan, list[str], list[str]]:
    """Start a run. Return the plan that pays for the past, and notices on its claim and cache."""
    others = _other_scorers(plan, cache, scorer)
    is_mended = set(others) <= cache.failed
    if not (is_mended or keep_scores):
        raise InputError(
            f"the function or command has changed since it gave the scores in {cache.path}. If it "
            "scores as before, pass --keep-scores (keep_scores=True). "
            "If not, pass a new --revision (revision=) to call anew. The file keeps both"
        )
    items = content_digest([plan.items, plan.groups])
    baseline = None if plan.baseline is None else plan.candidates[plan.names.index(plan.baseline)]
    given_seed = plan.seed
    wanted = set(plan.items)
    shared = {name for name, listed in cache.item_lists.items() if not wanted.isdisjoint(listed)}
    runs = [run for run in cache.runs if run.items in shared]

    plan = replace(plan, earlier=len(cache.scored_on(wanted) - set(plan.candidates)))
    notices = _on_candidates(plan, cache)
    if baseline is not None:
        plan, given_seed, on_gate = _as_attempt(plan, baseline, items, runs)
        notices += on_gate
    elif runs and set(cache.item_lists[runs[0].items]) != wanted:
        notices.append(
            "Items were added or removed after an earlier run. If its scores decided that, the "
            "claim is void, and needs fresh items."
        )
    is_gate = baseline is not None
    run = RunLine(
        scorer,
        plan.candidates,
        items,
        is_gate,
        given_seed,
        plan.seed,
        baseline,
        plan.digest,
        others,
    )
    cache.start_run(run, plan.items)
    kept = "Cached scores from before an edit of the function or command are used, as declared."
    if not keep_scores:
        kept = (
            "The function or command was edited after it failed, and the run resumes with its "
            "earlier scores. If the edit changes those, pass a new --revision (revision=)."
        )
    return plan, notices, [kept] if others else []


def _other_scorers(plan: SelectionPlan, cache: Cache, scorer: str) -> tuple[str, ...]:
    """Return the scorers of this plan's cached scores that are not known to score as this one."""
    if not cache.scorers:
        return ()
    alike = {scorer}
    for run in cache.runs:
        if run.scorer == scorer:
            alike.update(run.kept)
    scorers = {cache.scorers.get(key, scorer) for key in product(plan.candidates, plan.items)}
    return tuple(sorted(scorers - alike))


def _on_candidates(plan: SelectionPlan, cache: Cache) -> list[str]:
    notices = []
    seen = cache.scored_on(plan.items)
    runs = [run for run in cache.runs if not seen.isdisjoint(run.candidates)]
    if plan.earlier:
        notices.append(
            f"The cache has scored {counted(plan.earlier, 'other candidate')} on these items, so "
            f"the bound is corrected for {plan.paid_for:,}."
        )
    if runs and not set(plan.candidates) <= set(runs[0].candidates):
        notices.append(
            "Candidates were added or edited after others had been scored on these items. If "
            "those scores shaped them, the claim is void, and needs fresh items."
        )
    return notices


def _as_attempt(
    plan: SelectionPlan, baseline: str, items: str, runs: list[RunLine]
) -> tuple[SelectionPlan, int, list[str]]:
    """Place a gate among those in `runs`. Return its plan, the seed first given, and notices.

    The same baseline and items are the same attempt. It keeps its first order, so that its bounds
    are the same whatever the seed or the margin.
    """
    gates = [run for run in runs if run.baseline is not None]
    same = [run for run in gates if (run.baseline, run.items) == (baseline, items)]
    notices = []
    if same:
        given_seed, seed = same[0].seed, same[0].drawn_seed
        if plan.seed not in (given_seed, seed):
            notices.append(
                f"This gate was first run with seed {given_seed}, and keeps it, since another "
                "would be another chance of a false verdict."
            )
    else:
        given_seed = plan.seed
        seed, _ = keys.shuffle_seed(plan.unit_of_item, plan.item_hashes, given_seed)
    if seed != given_seed:
        notices.append(keys.drawn_seed_notice(seed).replace("random_state", "seed"))

    attempts = dict.fromkeys([*((run.baseline, run.items) for run in gates), (baseline, items)])
    attempt = list(attempts).index((baseline, items)) + 1
    plan = replace(plan, seed=seed, attempt=attempt if attempt > 1 else UNSET)
    if attempt > 1:
        notices.append(
            "A gate was run before on some of these items, with another list of them or another "
            f"baseline. This is attempt {attempt}, so it has 1/{plan.attempts_paid_for:,} of "
            "delta. The first attempt had its own chance of a false verdict."
        )
    return plan, given_seed, notices
