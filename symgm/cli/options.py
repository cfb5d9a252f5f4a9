"""The options and the progress line that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

FORMATS = ("text", "json", "latex", "markdown")
BAR_WIDTH = 30  # characters
Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class FormulaCommand(click.Command):
    """A command whose argument may begin with a minus: -sinh(x) is not the options -s -i -n -h."""

    def make_parser(self, ctx: click.Context) -> Any:
        parser: Any = super().make_parser(ctx)
        parser._long_opt |= parser._short_opt  # since a long option matches only a whole word
        parser._match_short_opt = lambda word, state: state.largs.append(word)
        return parser


def _list_option(name: str, metavar: str, help: str) -> Decorator:
    """Return an option whose value is a list with commas. If it is given again, the lists are joined."""
    return click.option(
        name, multiple=True, metavar=metavar, help=help, callback=lambda _, __, lists: ", ".join(lists)
    )


where = _list_option("--where", "CONDITIONS", 'Such as "m>2, n integer".')
law = click.option("--law", metavar="LAW", help="Lets formulas use rho_star, rule_risk and other quantities.")
root_option = click.option(
    "--root",
    metavar="FOLDER",
    help="A manuscript may read files from here down.  [default: its git repository, or else its folder]",
)


def format_option(*more: str) -> Decorator:
    """Return the option --format, with the usual choices and `more`."""
    choices = click.Choice((*FORMATS, *more), case_sensitive=False)
    return click.option("--format", type=choices, default="text", show_default=True)


def digits_option(default: int | None) -> Decorator:
    """Return the option --digits."""
    kind = click.IntRange(1, 100_000)
    return click.option("--digits", type=kind, default=default, show_default=True, help="Significant digits.")


def model(command: Command) -> Command:
    """Add --over, --dim, --psi and --sigma: all that `derive` takes beside the law and --where."""
    for option in (
        click.option("--sigma", metavar="MATRIX", help="The covariance Σ of X."),
        click.option("--psi", metavar="MATRIX", help="The prior's Ψ, as [[2,1],[1,2]] or diag(1,4)."),
        click.option("--dim", metavar="P", help="The dimension p.  [default: 1]"),
        _list_option("--over", "RANGES", 'What ranges, as in "0<lambda<=Lambda".'),
    ):
        command = option(command)
    return command


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar on standard error, if that is a terminal."""

    def draw(done: int, total: int) -> None:
        filled = BAR_WIDTH * done // total
        write(f"{label} {'█' * filled}{'·' * (BAR_WIDTH - filled)} {done:,}/{total:,}")

    def write(line: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r\033[K{line}", nl=False, err=True)

    try:
        yield draw
    finally:
        write("")
