"""Checking documents, and writing the report in the format that a file's name asks for."""

from pathlib import Path

from symgm.claims.verdict import Verdict
from symgm.documents import Progress, check_documents
from symgm.errors import InputError
from symgm.render.report.contents import compose
from symgm.render.report.html import write_html
from symgm.render.report.latex import write_latex, write_pdf
from symgm.render.verdicts import verdicts_of

_WRITERS = {".pdf": write_pdf, ".tex": write_latex, ".html": write_html, ".htm": write_html}


def report(
    output: str | Path,
    *files: str | Path,
    digits: int | None = None,
    progress: Progress = lambda *_: None,
    root: str | Path | None = None,
) -> list[Verdict]:
    """Write the report on these files, or on the bundled documents, to `output`; and return the verdicts.

    The name's ending, .pdf, .tex or .html, gives the format. `digits` and `root` are as in `verify`.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (paper := Path(folder, "paper.tex")).write_text(r"\\[ \\sqrt{2} < 1.5 \\]")
    ...     [found.verdict for found in report(Path(folder, "report.html"), paper)]
    ['proved']
    """
    path = Path(output)
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{output}: a report's name must end in .pdf, .tex or .html")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {path.parent}")
    sections = check_documents(files, digits=digits, progress=progress, details=True, root=root)
    verdicts = verdicts_of(sections)
    read = {*files, *(verdict.file for verdict in verdicts if verdict.file)}
    if path.exists() and any(map(path.samefile, read)):
        raise InputError(f"{output} is one of the files to be checked; give the report another name")
    _WRITERS[path.suffix.lower()](list(compose(sections)), path)
    return verdicts
