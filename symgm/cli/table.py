"""symgm table"""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from symgm.cli import options
from symgm.errors import InputError

if TYPE_CHECKING:
    from symgm.render.table_layout import Tally

SELF_EVIDENT_ROWS = 2000  # a longer table that is printed to a terminal needs no progress bar


def tabulated(command: options.Command) -> options.Command:
    """Add the options that `table` and `plot` share: the formulas, the points and the law."""
    command = options.where(options.model(command))
    for option in (
        options.law,
        click.option("--points", metavar="FILE", help="A CSV file with a column for each name."),
        click.option("--at", multiple=True, metavar="NAME=VALUES", help="Such as n=2,3 or x=0.1:2:0.1."),
        click.argument("formulas", nargs=-1, required=True, metavar="[NAME=]FORMULA..."),
    ):
        command = option(command)
    return command


def split_at(at: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return the name and the values of each --at."""
    if lacking := [text for text in at if "=" not in text]:
        raise InputError(f"--at takes NAME=VALUES, such as x=0.1:2:0.1, not “{lacking[0]}”")
    return [(name.strip(), values) for name, _, values in (text.partition("=") for text in at)]


@click.command("table", cls=options.FormulaCommand)
@tabulated
@options.digits_option(None)
@click.option("--decimals", type=click.IntRange(0, 100_000), help="Decimal places, instead of --digits.")
@click.option("--across", metavar="NAME", help="Lay this name's values out as columns.")
@click.option("--transpose", is_flag=True, help="Swap rows and columns.")
@options.format_option("csv")
@click.option("-o", "--output", metavar="FILE", help="Write here, and only if the run is not cut short.")
def command(
    formulas: tuple[str, ...],
    at: tuple[str, ...],
    points: str | None,
    where: str,
    digits: int | None,
    decimals: int | None,
    across: str | None,
    transpose: bool,
    format: str,
    output: str | None,
    **setting: Any,
) -> int:
    """Tabulate formulas, correctly rounded to 15 or any other number of digits.

    A range start:stop:step includes both ends. The last --at varies fastest.

    \b
    Examples:
      symgm table "expint(n, x)" --at n=2,3 --at x=0.1:2:0.1 --digits 50
      symgm table rho_star --law "Poisson(lambda)" --over "0<lambda<=Lambda" --at Lambda=0:5:0.5
    """
    from symgm.files import replacing
    from symgm.render.table_layout import Layout, Tally, write_values
    from symgm.tables.quantity import Setting
    from symgm.tables.table import plan_table, read_target

    layout = Layout(format, across, transpose)
    plan = plan_table(
        formulas,
        layout.ordered(split_at(at)),
        points,
        read_target(digits, decimals),
        where,
        Setting(**setting),
    )
    with ExitStack() as stack:
        stream = sys.stdout
        if output:
            stream = stack.enter_context(stack.enter_context(replacing(output)).open("w", encoding="utf-8"))
        quiet = not output and sys.stdout.isatty() and len(plan) > SELF_EVIDENT_ROWS
        tally = Tally(plan, (lambda *_: None) if quiet else stack.enter_context(options.progress("rows")))
        if plan.reading:
            click.echo(plan.reading, file=stream if format == "text" else sys.stderr, nl=format == "text")
        write_values(stream, plan, tally.blocks(), layout)
    return finish(tally)


def finish(tally: "Tally") -> int:
    """Say what was missing, estimated or left out, and return the exit status."""
    for note in tally.notes():
        click.echo(f"symgm: {note}", err=True)
    return 3 if tally.missing else 0
