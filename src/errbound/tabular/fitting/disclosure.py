"""What a fitted model holds of its data: withholding rare names, and saying what may remain."""

from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from errbound.data.sample import Sample
from errbound.tabular.fitted import ClassifierState, TableState
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.encoding import Category
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.wording import listed

S = TypeVar("S", bound=TableState)

_CURE = "If they are private, fit the model again."


def without_rare_names(state: S, sample: Sample) -> S:
    """Put stand-ins for the names of classes that few units have, and that it never predicts."""
    if not isinstance(state, ClassifierState):
        return state
    levels = sample.labels.levels
    sharing = count_units(sample.labels.codes, sample.unit_of_row, len(levels))
    rare = {levels[code] for code in np.flatnonzero(sharing < SHARED_BY)} - set(state.core.labels)
    if not rare or not all(isinstance(name, str) for name in state.classes):
        return state
    mark = "*" * max(map(len, levels)) if any("(rare class" in name for name in levels) else ""
    stand_ins = {name: f"(rare class {n}){mark}" for n, name in enumerate(sorted(rare), 1)}
    by_class = {stand_ins.get(name, name): pair for name, pair in state.observed.by_class.items()}
    return replace(
        state,
        classes=tuple(map(stand_ins.get, state.texts, state.classes)),
        dtype="|O" if np.dtype(state.dtype).kind == "O" else "<U",
        observed=replace(state.observed, by_class=by_class),
        withheld=tuple(map(state.texts.index, stand_ins)),
    )


def disclosure(core: Core, preprocessed: bool) -> str | None:
    """Speak of the user's own parts, and of a model fitted without the rule on rare values."""
    held = [] if core.encoder.shared_by else _without_the_rule(core)
    if core.supplied:
        held.append("your fitted estimators, with whatever they keep of the training rows.")
    if preprocessed:
        held.append("your fitted preprocessor, with whatever it keeps of the training rows.")
    return " It also holds ".join(held) or None


def _without_the_rule(core: Core) -> list[str]:
    held = []
    if rows := core.rows_held:
        held.append(f"at least {rows:,} training rows, in its kernel models. {_CURE}")
    named = [text.column for text in core.encoder.texts if text.parts]
    named += [part.column for part in core.encoder.categories if isinstance(part, Category)]
    if named:
        held.append(f"values or words from {listed(named)} that as few as two rows share. {_CURE}")
    return held
