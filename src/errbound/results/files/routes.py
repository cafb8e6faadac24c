"""Which route a request takes, and the options that go with each."""

from collections.abc import Callable
from typing import NamedTuple

from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.results import Results
from errbound.results.files import of_predictions, of_values
from errbound.results.files.request import Findings, Request
from errbound.results.regression_losses import find_loss

ALWAYS = {"item", "where", "filter", "candidates", "reading", "independent", "categorical"}
ALWAYS |= {"task_groups", "copied_tasks"}
FOR_TOPICS = {"qrels", "metric", "two_sided", "bound", "seed", "candidates", "reading"}
_SLICED = ALWAYS | {"group", "by", "two_sided"}
_MEANS = _SLICED | {"bound", "seed", "overall", "overall_only"}
_COLUMN = {"loss", "score", "range", "unit"}
_PAIR = {"truth", "prediction", "metric", "unit"}
_FOR_GOALS = ALWAYS | {
    "truth",
    "prediction",
    "score",
    "probabilities",
    "confidence",
    "group",
    "seed",
}
_FOR_GOALS |= {"positive", "classes", "costs", "metric", "coverage"}
_FOR_GOALS |= {"target_recall", "target_fpr", "target_precision", "target_error"}


class FileRoute(NamedTuple):
    certify: Callable[[Results, Request, BoundOptions], Findings]
    takes: set[str]
    name: str  # in messages
    needs_range: bool = False  # its bound rests on the range of a column of losses or scores


def route_of(request: Request) -> FileRoute:
    metrics = {name.lower().replace("_", "-") for name in request.metric}
    monotone = request.target_recall is not None or request.target_fpr is not None
    if _is_for_a_goal(request, metrics) or (monotone and request.group):
        from errbound.results.files.of_goals import goal

        return FileRoute(goal, _FOR_GOALS, "a goal for a model's scores")
    if monotone:
        from errbound.results.files.of_goals import threshold

        takes = {"truth", "score", "positive", "target_recall", "target_fpr"}
        return FileRoute(threshold, ALWAYS | takes, "a target for a threshold")
    if metrics & {"auc", "roc-auc"}:
        takes = {"truth", "score", "positive", "metric"}
        return FileRoute(
            of_predictions.auc, _SLICED | takes, "AUC, which is of --truth and --score"
        )
    if request.coverage is not None:
        takes = {"truth", "prediction", "coverage", "group", "by"}
        return FileRoute(of_predictions.numbers, ALWAYS | takes, "an interval around --prediction")
    if request.cap is not None or any(map(find_loss, metrics)):
        return FileRoute(
            of_predictions.numbers, _MEANS | _PAIR | {"cap"}, "a regression model's error"
        )
    if request.truth or request.prediction:
        takes = _PAIR | {"positive", "classes", "costs", "binary"}
        return FileRoute(of_predictions.labels, _MEANS | takes, "--truth and --prediction")
    if request.judge is not None:
        takes = _COLUMN | {"judge", "judge_range", "judge_weight", "binary", "seed"}
        return FileRoute(of_values.judged, _SLICED | takes, "--judge", needs_range=True)
    if request.quantile is not None:
        return FileRoute(
            of_values.quantile, _SLICED | _COLUMN | {"quantile", "missing"}, "--quantile"
        )
    if request.pass_at is not None:
        takes = {"score", "pass_at", "binary", "missing"}
        return FileRoute(of_values.pass_at, _MEANS | takes, "--pass-at")
    takes = _COLUMN | {"binary", "missing"}
    return FileRoute(of_values.mean, _MEANS | takes, "a loss or score", needs_range=True)


def _is_for_a_goal(request: Request, metrics: set[str]) -> bool:
    own = request.target_precision, request.target_error, request.confidence, request.probabilities
    aimed = request.coverage is not None or request.costs or "balanced-error" in metrics
    scored = request.truth and request.score and not request.prediction
    return any(option is not None for option in own) or bool(aimed and scored)
