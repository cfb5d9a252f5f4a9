"""The files of a manuscript. Only those under its root are ever read."""

from collections.abc import Iterable
from pathlib import Path

from symgm.errors import InputError
from symgm.files import read_text

MARKDOWN = (".md", ".markdown", ".qmd", ".rmd", ".ipynb")
MAX_TEXT = 10**7  # characters of one file's text, which is some 3,000 pages
MAX_PATH = 200  # characters of an input file's name, beyond which the system might refuse to look for it


class SourceFiles:
    """The `main` file, and the `root`: by default the git repository around it, or else its folder."""

    def __init__(self, main: Path, root: str | Path | None = None) -> None:
        folders = main.resolve().parents
        self.main = main
        self.root = next((x for x in folders if (x / ".git").exists()), folders[0] if folders else main)
        if root is not None:
            if not Path(root).is_dir():
                raise InputError(f"the root {root} is no folder")
            self.root = Path(root).resolve()

    def find(self, name: str, suffixes: Iterable[str], folders: Iterable[Path]) -> Path | None:
        """Return the first file of this name, with one of the suffixes, that lies under the root."""
        if "\0" in name or len(name.encode()) > MAX_PATH:
            return None
        paths = (folder / f"{name}{suffix}" for folder in folders for suffix in suffixes)
        return next((x for x in paths if x.is_file() and x.resolve().is_relative_to(self.root)), None)


def source_text(path: Path) -> str:
    """Return a file's text, in which a stray byte becomes a sign that no formula may hold."""
    text = read_text(path, errors="replace")
    if path.suffix.lower() != ".ipynb":  # most of which may be pictures
        check_length(len(text), path)
    return read_text(path) if "\0" in text else text  # which is no UTF-8 at all, and is refused


def check_length(characters: int, path: Path) -> None:
    """Refuse a text that is too long to be read in minutes."""
    if characters > MAX_TEXT:
        raise InputError(f"{path}: its text has {characters:,} characters, and at most {MAX_TEXT:,} are read")
