"""The samples that lm-evaluation-harness logs, one JSON object for each document and filter."""

from collections.abc import Collection, Mapping
from typing import Any

from errbound.io.tables.dataset import Log, LoggedMetric

_SIGNS = {"resps", "filtered_resps", "filter", "metrics"}
_FIELDS = _SIGNS | {"doc_id", "doc", "target", "arguments"}
_FIELDS |= {"doc_hash", "prompt_hash", "target_hash"}
_USUAL = ("exact_match", "acc", "acc_norm", "f1")  # sought in a log that does not list its metrics
_MARKS = (*_USUAL, "acc_bytes", "acc_mutual_info", "acc_all")
_ABOUT = {"perplexity": ", which is each document's log-likelihood"}


def is_sample(entry: Mapping[str, Any]) -> bool:
    return "doc_id" in entry and not _SIGNS.isdisjoint(entry)


def harness_log(first: Mapping[str, Any], names: Collection[str], nested: Collection[str]) -> Log:
    """`names` are the plain columns of all lines, and `nested` the keys that hold more.

    A metric of the whole corpus, such as F1, BLEU or word perplexity, is logged as a pair.
    """
    declared = first.get("metrics")
    listed = declared if isinstance(declared, list) else _USUAL
    held = tuple(name for name in map(str, listed) if name in names)
    others = [name for name in names if name.partition(".")[0] not in _FIELDS]
    return Log(
        item="doc_id",
        fingerprint="doc_hash" if "doc_hash" in names else None,
        metrics=held,
        marks=_MARKS,
        others=tuple(name for name in others if name not in held),
        unusable=tuple(name for name in nested if name not in _FIELDS and name not in names),
        about_items="doc.",
        describe=lambda name, _: LoggedMetric(_ABOUT.get(name, "")),
    )
