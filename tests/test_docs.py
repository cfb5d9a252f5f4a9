"""Every example in the README and the manual runs, and prints what the page shows."""

import doctest
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from symgm.cli import run

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def check_console(block, capsys):
    for example in re.split(r"^\$ ", block.replace("\\\n  ", " "), flags=re.M)[1:]:
        line, _, shown = example.partition("\n")
        shown, status = re.fullmatch(r"(.*?)(?:\[exit (\d)\])?\s*", shown, re.S).groups("0")
        program, *arguments = shlex.split(line, comments=True)
        assert program == "symgm"
        found = run(arguments)
        out, err = capsys.readouterr()
        assert found == int(status), f"{line}\n{out}{err}"
        matches = (
            doctest.OutputChecker().check_output(shown, text, FLAGS) for text in (out, out + err, err + out)
        )
        assert any(matches), f"{line}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, title, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(block, encoding="utf-8")
        elif language == "console":
            check_console(block, capsys)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            report = []
            failures = doctest.DocTestRunner(optionflags=FLAGS).run(
                test, out=report.append, clear_globs=False
            )
            assert not failures.failed, "".join(report)
            names = test.globs


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings. It numbers those that repeat."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{i}" if i else name for name, count in names.items() for i in range(count)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!https?:)([^)]+)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
