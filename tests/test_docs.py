"""The docs name only pages, sections and options that exist, and their examples run.

The README and the pages under learning/ and tasks/ are run from top to bottom, each in an empty
folder. A `console` block holds commands, each with some of its output, and `...` for what is left
out. A command must succeed unless `echo $?` follows it. A `text` block that directly follows a
`python` block is what that prints. Words must match. Numbers need not, since they can move with
the versions of the libraries, except in the theory's worked examples.
"""

import doctest
import io
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from markdown_it import MarkdownIt

from errbound.cli import run

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
WORKED = [PAGES[0], *(page for page in PAGES if page.parent.name in ("learning", "tasks"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        yield (page.parent / name).resolve() if name else page, anchor


def make(target):
    """Run the demo's recipe. The other targets install things, and are run by `.ci/run`."""
    makefile = (ROOT / "Makefile").read_text("utf-8")
    recipe = re.search(rf"^{target}:.*\n((?:\t.*\n)*)", makefile, re.MULTILINE)[1]
    lines = re.sub(r"\t@?(\$\(BIN\)/)?", "", recipe).splitlines() if target == "demo" else []
    return max(map(execute, lines), default=0)


def execute(line):
    """Run a command line, in this process where it is Python's, and return its exit status."""
    match shlex.split(line, comments=True):
        case ["errbound", *arguments]:
            return run(arguments)
        case ["python", script, *arguments]:
            with mock.patch.object(sys, "argv", [script, *arguments]):
                runpy.run_path(str(ROOT / script), run_name="__main__")
            return 0
        case ["make", target]:
            return make(target)
        case ["source", ".venv/bin/activate"]:
            return 0
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    print(done.stdout + done.stderr, end="")
    return done.returncode


def printed_by(function, *arguments):
    screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen):
        return function(*arguments), screen.buffer.getvalue().decode()


def play_console(text):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text.replace("\\\n", ""), re.MULTILINE)
    assert steps, text
    for (line, shown), (following, answer) in zip(steps, [*steps[1:], ("", "")], strict=True):
        if line != "echo $?":
            status, printed = printed_by(execute, line)
            assert status == (int(answer) if following == "echo $?" else 0), f"{line}\n{printed}"
            yield line, shown, printed


def play(page):
    """Run a page's examples, and yield each with the output shown and the output printed."""
    tokens, names = MarkdownIt().parse(page.read_text("utf-8")), {"__name__": "__main__"}
    for token, following in zip(tokens, [*tokens[1:], tokens[0]], strict=True):
        code = token.content
        if token.info in ("console", "sh", "bash"):
            yield from play_console(code)
        elif token.info in ("python", "pycon") and code.startswith(">>>"):
            for example in doctest.DocTestParser().get_examples(code):
                compiled = compile(example.source, page.name, "single")
                yield example.source, example.want, printed_by(exec, compiled, names)[1]
        elif token.info == "python":
            printed = printed_by(exec, compile(code, page.name, "exec"), names)[1]
            yield code, following.content if following.info == "text" else "", printed


def agrees(shown, printed):
    def words(text):
        return " ".join(re.sub(r"[-+]?\d[\d,]*(\.\d+)?(e-?\d+)?", "#", text).split())

    return re.search(
        ".*".join(re.escape(words(part)) for part in shown.split("...")), words(printed)
    )


@pytest.mark.parametrize("page", WORKED, ids=name_of)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    for example, shown, printed in play(page):
        assert agrees(shown, printed), f"{example}\nshows\n{shown}\nbut prints\n{printed}"
        assert page.name != "theory.md" or shown == printed


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ errbound certify --errors 3 --rows 100 --no-such-option\n```",
        "```console\n$ errbound certify --errors 3 --rows 100\nTrue error is at least 7.58%\n```",
        "```console\n$ errbound certify --errors 3 --rows 100\n$ echo $?\n3\n```",
        "```python\nprint('one')\n```\n\n```text\ntwo\n```",
        "```python\n>>> 'one'\n'two'\n```",
    ],
)
def test_a_stale_example_is_caught(block, tmp_path, monkeypatch):
    (tmp_path / "page.md").write_text(block)
    with pytest.raises(AssertionError):
        test_examples_run_and_print_what_is_shown(tmp_path / "page.md", tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_files_that_the_docs_name_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = re.findall(r"[` ]((?:tests|src|benchmarks|examples)/[\w/.]*\w)", text)
    assert len(named) > 20
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(DOCS / "index.md")} | {DOCS / "index.md"}
    assert [name_of(page) for page in PAGES[1:] if page not in listed] == []


def test_commands_in_the_docs_use_real_options(capsys):
    text, used = "".join(page.read_text("utf-8") for page in PAGES), {}
    for command, rest in re.findall(
        r"\$ errbound ((?:rerank |lm |pcfg |holdout )?(?!bound)\w+)(.*)", text
    ):
        used.setdefault(command, set()).update(re.findall(r"--[\w-]+", rest))
    assert len(used) > 10
    for command, options in used.items():
        assert run([*command.split(), "--help"]) == 0
        assert options <= set(re.findall(r"--[\w-]+", capsys.readouterr().out)), command
