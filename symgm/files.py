"""Reading users' files, and writing without ever damaging one."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from symgm.errors import InputError


def read_text(path: str | Path, errors: str = "strict") -> str:
    """Return the text of a UTF-8 file. Raise InputError, with the place, if it cannot be read."""
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors=errors)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix. It replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.stem}-{os.getpid()}-{threading.get_native_id()}{target.suffix}")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must be written, not replaced
            yield Path(path)
            return
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
