"""An option that a command lacks is called so, and never taken for a file."""

import pytest

from errbound.cli import app


def commands(parent=app, words=()):
    names = [name for name in parent if not name.startswith("-")]
    for name in names:
        yield from commands(parent[name], (*words, name))
    if words and not names:
        yield " ".join(words)


LINES = [
    f"{name} {arguments}"
    for name in [*commands(), "bound binomial_upper"]
    for arguments in ("--judges x", "a --judges=x", "a b --judges")
    if name != "bound"
]


@pytest.mark.parametrize("line", [*LINES, "bound --judges x", "rerank --judges x", "--judges x"])
def test_every_command(command, line):
    ran = command(line)
    assert ran.status == 2
    assert "unknown option" in ran.err
    assert "--judges" in ran.err
