"""Structural risk minimisation on all rows: the lowest bound picks the model and certifies it."""

from typing import Any

from errbound.data.sample import Sample
from errbound.data.schema import ColumnSchema
from errbound.data.table import Kinds
from errbound.errors import InputError
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.holdout import Subset
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.criteria import picking
from errbound.tabular.fitting.learner import Choice, prepare, rows_to_learn, share_time
from errbound.tabular.fitting.method import Method
from errbound.tabular.fold_model import Core, FoldModel, codes_in, features_of
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.encoding import Encoder
from errbound.workers import Progress, Task, Work, one_thread, run_all


def certify_on_all_rows(
    sample: Sample, method: Method, seed: int, progress: Progress | None
) -> Choice:
    """Fix the plans on a pilot slice, and search them on all the other units."""
    centred = method.criterion == "margin" and method.families != ["stumps"]
    shuffle = shuffle_rows(sample, method.seed_to_shuffle(seed))
    split = shuffle.pilot(centred)
    pilot_rows = rows_to_learn(Subset(sample, split.training), method)
    counted = Subset(sample, split.certifying)
    with one_thread():
        pilot = prepare(pilot_rows, method, seed)
        rows = counted_rows(
            counted,
            pilot.preprocessor,
            pilot.kinds,
            pilot.encoder,
            pilot.labels,
            pilot.from_strings,
        )
        prior = picking.rows_of(pilot.training_set)
        seconds = share_time(method.seconds, [1] * len(method.families), 1, method.n_jobs)[0]
        method = method._replace(preprocessor=None)  # which the families do not need
        tasks = [Task(_score, (name, method, rows, prior, seconds)) for name in method.families]
        [scored] = run_all([Work(tasks, list)], method.n_jobs, progress)
        best, single, rungs = picking.pick(scored, rows)
    if best is None or single is None or best.terms is None:
        failures = [rung.failure for rung in rungs if rung.failure]
        cause = failures[0] if failures else "the pilot slice has one class"
        raise InputError(f"no family could be fitted ({cause}); try another family or criterion")
    evidence = AllRows(
        seed=method.seed_to_shuffle(seed),
        unit=sample.unit,
        units=sample.units,
        centred=centred,
        choices=best.choices,
        loss=best.loss,
        terms=best.terms,
    )
    core = Core(
        tuple(pilot.kinds.items()),
        pilot.labels,
        pilot.encoder,
        single,
        from_strings=pilot.from_strings,
    )
    trimmed = any(family.trimmed for family in scored)
    return Choice(FoldModel(pilot.preprocessor, core), rungs, evidence, trimmed)


def _score(
    family: str, method: Method, rows: EncodedRows, pilot: EncodedRows, seconds: float
) -> picking.ScoredFamily:
    with one_thread():
        return picking.score_family(0, family, method, rows, pilot, seconds)


def counted_rows(
    counted: Subset[Sample],
    preprocessor: Any,
    kinds: Kinds,
    encoder: Encoder,
    labels: tuple[str, ...],
    from_strings: tuple[ColumnSchema, ...],
) -> EncodedRows:
    """Encode the counted rows by what the pilot slice fixed."""
    sample = counted.rows()
    x = encoder(features_of(sample.X, preprocessor, kinds, encoder, from_strings))
    y = codes_in(labels, sample.labels.levels)[sample.labels.codes]
    return EncodedRows(x, y, counted.starts, encoder.layout, len(labels))
