"""`errbound plan`."""

from collections.abc import Callable

from errbound.cli import output
from errbound.cli.options import Delta, Json
from errbound.errors import InputError


def plan(
    *,
    target: float | None = None,
    expected: float | None = None,
    power: float | None = None,
    candidates: int | None = None,
    difference: float | None = None,
    disagreement: float | None = None,
    models: int | None = None,
    margin: float | None = None,
    tasks: int | None = None,
    looks: int | None = None,
    bits: float | None = None,
    vc: int | None = None,
    rows: int | None = None,
    delta: Delta = 0.05,
    json: Json = False,
) -> int:
    """Work out how many labels, items or rows a certificate will take.

    Parameters
    ----------
    target
        The error to certify: 0.2 for a score of 80%. With --expected alone, plan the number of
        labels.
    expected
        The error that you expect the model to have.
    power
        The chance of success to plan for. The default is 0.8.
    candidates
        How many models the certified one will be picked from. All must be fixed beforehand.
    difference
        The true gap between two models' errors. With --disagreement, plan a comparison. For a
        gate, how much worse the new model truly is; the default is 0.
    disagreement
        The share of items on which exactly one of the two errs. At most the sum of their errors.
        For a gate on graded scores, the mean squared difference between their scores.
    models
        How many models will be compared. The default is 2.
    margin
        With --disagreement, plan a gate that has this margin.
    tasks
        How many tasks of equal size the gate averages.
    looks
        Plan the sealed part of a hold-out with so many looks, for a target or a gate.
    bits
        Plan the rows for a model of this size that is trained on the rows that certify it.
    vc
        The same for a class of this VC dimension.
    rows
        Say how many candidates, or bits, this many rows allow.
    """
    from errbound.results import plan as answers

    flags = {
        "target": target,
        "expected": expected,
        "power": power,
        "candidates": candidates,
        "difference": difference,
        "disagreement": disagreement,
        "models": models,
        "margin": margin,
        "tasks": tasks,
        "looks": looks,
        "bits": bits,
        "vc": vc,
        "rows": rows,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    # What answers each question, the flags that it needs, and those that it may also be given.
    questions: list[tuple[Callable[..., answers.Answer], set[str], set[str]]] = [
        (answers.labels, {"target", "expected"}, {"power", "candidates", "looks"}),
        (answers.items, {"difference", "disagreement"}, {"power", "models"}),
        (
            answers.gate,
            {"margin", "disagreement"},
            {"difference", "power", "tasks", "candidates", "looks"},
        ),
        (answers.rows_for_bits, {"target", "expected", "bits"}, set()),
        (answers.rows_for_vc, {"target", "expected", "vc"}, set()),
        (answers.complexity, {"target", "expected", "rows"}, set()),
    ]
    for answer_question, needed, optional in questions:
        if needed <= set(given) <= needed | optional:
            answer, text = answer_question(delta=delta, **given)
            output.deliver({**answer, "given": {**given, "delta": delta}}, text, json, None)
            return output.DONE
    raise InputError(
        "give --target and --expected (with --power, --candidates and --looks, or with one of "
        "--bits, --vc and --rows), or give --difference and --disagreement, or for a gate --margin "
        "and --disagreement"
    )
