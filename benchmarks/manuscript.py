"""How long `symgm verify` takes on a manuscript, in multiples of `python -c "import sympy"`.

    python benchmarks/manuscript.py [DISPLAYS]...

No two displays are alike, and every tenth has an error, which has to be found on its own line.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import SYMGM, import_seconds, timed

# A is a whole number that differs from display to display, and B is A + 1.
DISPLAYS = [
    r"\frac{A x}{1 + A x} = 1 - \frac{1}{1 + A x}",
    r"(x + A)^3 - x^3 = 3 \cdot A x (x + A) + A^3",
    r"\ln\left(1 + \frac{x}{A}\right) \le \frac{x}{A}",
    r"\Gamma(a + 1, A x) = a\,\Gamma(a, A x) + (A x)^a e^{-A x}",
    r"\int_0^\infty t^{a-1} e^{-A t}\,\mathrm{d}t = \frac{\Gamma(a)}{A^a}",
    r"\sum_{k=0}^\infty \frac{(A x)^k}{k!} = e^{A x}",
    r"\frac{d}{dx}\left[\frac{x}{A + x}\right] = \frac{A}{(A + x)^2}",
    r"\lim_{t \to 0} \frac{1 - e^{-A t}}{t} = A",
    r"\cosh^2(A x) - \sinh^2(A x) = 1",
    r"\frac{1}{x + A} - \frac{1}{x + B} = \frac{1}{(x + A)^2}",
]


def manuscript(displays: int) -> str:
    lines = ["% symgm: where x>0, a>0"]
    for index in range(displays):
        n = 2 + index // len(DISPLAYS)
        formula = DISPLAYS[index % len(DISPLAYS)].replace("A", str(n)).replace("B", str(n + 1))
        lines.append(rf"Some words lead to \begin{{equation}} {formula}. \end{{equation}}")
    return "\n".join(lines)


def main() -> None:
    unit = import_seconds()
    for displays in map(int, sys.argv[1:] or ["200", "2000"]):
        with TemporaryDirectory() as folder:
            (path := Path(folder) / "paper.tex").write_text(manuscript(displays), encoding="utf-8")
            run = timed(SYMGM, "verify", str(path), "--format", "json", statuses=(1,))
        claims = json.loads(run.output)["claims"]
        failed = [
            claim["line"] for claim in claims if claim["verdict"] not in ("proved", "confirmed", "unrefuted")
        ]
        print(
            f"{displays} displays: {run.wall:.1f} s = {run.wall / unit:.0f} imports, "
            f"{run.processor:.1f} s of processor time, {run.megabytes:.0f} MB; "
            f"verdicts right: {failed == list(range(11, displays + 2, 10))}"
        )


if __name__ == "__main__":
    main()
