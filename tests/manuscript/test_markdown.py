"""Markdown, Quarto, R Markdown and notebooks."""

import json

import pytest

from symgm import InputError
from symgm.manuscript.to_claims import manuscript_claims

NOTES = r"""---
title: "It costs $5, or $6"
---

# Notes

$$
(a+b)^2 = a^2 + 2ab + b^2
$$

```{r}
cat("$$ 1 = 2 $$"); file.create("ran")
```

Code such as `$$ 1 = 3 $$` is no formula, and \$5 is a price. <!-- $$ 1 = 4 $$ -->

    $$ 1 = 5 $$

- In a list,
  $$
  \begin{aligned}
  (a-b)^2 &= a^2
  - 2ab
  + b^2 \\
  &= a(a - 2b) - b^2
  \end{aligned}
  $$

<!-- symgm: where x>0 -->
\begin{equation} \log x \ge x - 1 \end{equation}
"""
EXPECTED = [(8, "proved"), (17, "skipped"), (22, "proved"), (25, "suspect"), (30, "refuted")]


def verdicts(path, text):
    path.write_text(text, encoding="utf-8")
    return [(found.line, found.verdict) for found in (claim.check() for claim in manuscript_claims(path))]


@pytest.mark.parametrize("name", ["notes.md", "notes.qmd", "notes.Rmd"])
def test_only_printed_formulas_are_judged_each_at_its_line(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert verdicts(tmp_path / name, NOTES) == EXPECTED
    assert [x.name for x in tmp_path.iterdir()] == [name]


def test_a_notebook_gives_the_lines_of_its_file(tmp_path):
    cells = [
        {"cell_type": "code", "source": ["print('$$ 1 = 2 $$')"], "outputs": [{"text": ["$$ 1 = 3 $$"]}]},
        {"cell_type": "markdown", "source": ["Let $q = 1 - p$.\n"]},
        {"cell_type": "markdown", "source": ["Then\n", "$$ p - p^2 = pq $$\n", "and\n", "$$ 2 + 2 = 5 $$"]},
    ]
    text = json.dumps({"cells": cells, "nbformat": 4}, indent=1)
    found = verdicts(tmp_path / "notes.ipynb", text)
    assert [(text.splitlines()[line - 1].split("$$")[1], word) for line, word in found] == [
        (" p - p^2 = pq ", "proved"),
        (" 2 + 2 = 5 ", "refuted"),
    ]


@pytest.mark.parametrize(
    ("text", "message"), [('{\n"cells": [', ":2: this is no notebook"), ("[]", "version 4")]
)
def test_a_broken_notebook_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        verdicts(tmp_path / "notes.ipynb", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\\begin{equation}\n2+2=5 (\\#eq:x)\n\\end{equation}", [(2, "refuted")]),
        ("```{theorem}\n$$3+3=7$$\n```", [(2, "refuted")]),
        ("```{math}\n:label: one\n3+3=7\n```", [(3, "refuted")]),
        ("::: {.hidden}\n$$1=2$$\n:::\n\n~~$$1=3$$~~\n\n$$2=2$$", [(7, "proved")]),
        ('<div style="display:none">\n$$1=2$$\n</div>\n\n$$2=2$$', [(5, "proved")]),
        ("$$1=2\n\n# Next\n\n$$2=2$$", [(1, "skipped"), (5, "proved")]),
    ],
)
def test_labels_blocks_and_hidden_text_of_common_dialects(tmp_path, text, expected):
    assert verdicts(tmp_path / "notes.Rmd", text) == expected


def test_macros_and_included_files_are_followed(tmp_path):
    (tmp_path / "_part.qmd").write_text("$$ \\sq{3} = 9 $$\n", encoding="utf-8")
    text = "$$\\newcommand{\\sq}[1]{#1^2}$$\n\n{{< include _part.qmd >}}\n"
    assert verdicts(tmp_path / "book.qmd", text)[-1] == (1, "proved")
