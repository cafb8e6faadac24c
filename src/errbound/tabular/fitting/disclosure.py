"""What a fitted model holds of its training data, where that would surprise."""

from errbound.tabular.fold_model import Core
from errbound.wording import listed


def disclosure(core: Core) -> str | None:
    held = []
    if rows := core.rows_held:
        held.append(
            f"at least {rows:,} training rows, in its kernel models. If they are private, fit "
            "with --exclude kernel (in Python, exclude='kernel')."
        )
    if texts := [text.column for text in core.encoder.texts if text.parts]:
        held.append(
            f"words, pairs of words and pieces of words from {listed(texts)}: those that "
            "occur in two or more different training texts, which may be names or numbers."
        )
    if core.supplied:
        held.append("your fitted estimators, with whatever they keep of the training rows.")
    return " It also holds ".join(held) or None
