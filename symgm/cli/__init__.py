"""The command line: one thin module a command, each with a click command called `command`."""

import errno
import gc
import os
import signal
import sys
from importlib import import_module

import click

from symgm.errors import InputError, Unreachable, internal_fault

COMMANDS = ("verify", "check", "derive", "table", "plot", "minimax", "shrink", "report")
CLOSED_PIPE = 141  # as a shell reports SIGPIPE
CANNOT_WRITE = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EIO, errno.EBADF)
COLLECTION_THRESHOLD = 2_000_000  # importing SymPy makes many objects, and hardly any garbage


class _Commands(click.Group):
    """Imports a command's module when it is needed. Such a module imports SymPy only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"symgm.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> int:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which here means "refuted"
            return CLOSED_PIPE
        except EOFError as error:  # click would take it for Ctrl-D at a prompt
            return _fail(internal_fault(error), 3)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="symgm")
def symgm() -> None:
    """Derive, evaluate and verify the formulas of statistical decision theory.

    \b
    Example:
      symgm check "log(1+x) >= x/(1+x)" --where "x>-1"

    Exit status: 0 fine, 1 a claim is refuted, 2 bad input, 3 something could not be decided or computed.
    """


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status, which is what the command returns."""
    try:
        status = symgm.main(arguments, "symgm", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return 2
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", 130)
    except InputError as error:
        return _fail(str(error), 2)
    except Unreachable as error:
        return _fail(str(error), 3)
    except BrokenPipeError:
        return CLOSED_PIPE
    except Exception as error:  # noqa: BLE001 - Python would exit with 1, which here means "refuted"
        if isinstance(error, OSError):
            if os.name == "nt" and error.errno == errno.EINVAL and error.filename is None:
                return CLOSED_PIPE  # as Windows reports it
            if error.filename or error.errno in CANNOT_WRITE:
                return _fail(f"{error.filename or 'cannot write the output'}: {error.strerror}", 2)
        return _fail(internal_fault(error), 3)
    return status or 0


def _fail(message: str, status: int) -> int:
    click.echo(f"symgm: {message}", err=True)
    return status


def main() -> None:
    """Run the `symgm` program on the command line, and end the process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are tiny, and idle threads spin
    os.environ.setdefault("SYMPY_CACHE_SIZE", "10000")  # a document's formulas overflow the usual 1,000
    os.environ.pop("MPLBACKEND", None)  # no window is opened, and a notebook's backend may not be installed
    sys.set_int_max_str_digits(0)  # formulas and --digits have limits of their own
    gc.set_threshold(COLLECTION_THRESHOLD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop workers and drop drafts, as on Ctrl-C
    if hasattr(signal, "SIGCHLD"):  # if the caller ignores it, the statuses of workers and pdflatex are lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    status = 3  # if even a message cannot be written
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # Windows would write pipes in its code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # type: ignore[union-attr]
        status = run(sys.argv[1:])
        sys.stderr.flush()
    finally:
        os._exit(status)  # the interpreter's own shutdown, with SymPy loaded, is slower than most commands
