import csv
from pathlib import Path

import pytest


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Workshop:
    """A hold-out `h` of 400 items in an empty folder, and a way to write results for it."""

    def __init__(self, command, looks=4):
        self.run = command
        rows = "".join(f"q{n},{'en' if n % 3 else 'fr'},{n * 37 % 11 % 2}\n" for n in range(400))
        made = command(f"holdout create items --out h --looks {looks}", items="id,lang,y\n" + rows)
        assert made.status == 0, made.err
        self.sealed = [row["id"] for row in rows_of("h/sealed.csv")]
        self.open = [row["id"] for row in rows_of("h/open.csv")]

    def write(self, name="r.csv", wrong=0, cells=(), open_score=0):
        """The first sealed items get `cells`, the last are `wrong`, and the rest are right."""
        right = len(self.sealed) - wrong - len(cells)
        scores = [*cells, *[1] * right, *[0] * wrong, *[open_score] * len(self.open)]
        pairs = zip([*self.sealed, *self.open], scores, strict=True)
        Path(name).write_text("id,ok\n" + "".join(f"{item},{s}\n" for item, s in pairs))

    def ask(self, require=0.8, more="", name="r.csv"):
        return self.run(
            f"certify {name} --score ok --binary --holdout h --require {require} {more}"
        )

    @property
    def used(self):
        return self.run("holdout status h --json").json["looks_used"]


@pytest.fixture
def shop(command):
    return Workshop(command)


@pytest.fixture
def read():
    return rows_of
