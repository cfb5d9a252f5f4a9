"""symgm plot"""

from typing import Any

import click

from symgm.cli import options
from symgm.cli.table import finish, split_at, tabulated


@click.command("plot", cls=options.FormulaCommand)
@tabulated
@click.option("--log-x", is_flag=True, help="A logarithmic horizontal axis.")
@click.option("--log-y", is_flag=True, help="A logarithmic vertical axis.")
@click.option("--no-maximum", is_flag=True, help="Do not mark a maximum that lies inside the range.")
@click.option("--x-label", metavar="TEXT", help="The horizontal axis's label.  [default: the name]")
@click.option("--y-label", metavar="TEXT", help="The vertical axis's label.  [default: the formulas]")
@click.option("--title", metavar="TEXT", help="The title.  [default: the names that have one value]")
@click.option("--legend", multiple=True, metavar="TEXT", help="A curve's name; give it once for each curve.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .pdf, .svg or .png file.")
def command(
    formulas: tuple[str, ...], at: tuple[str, ...], no_maximum: bool, output: str, **rest: Any
) -> int:
    """Draw formulas against the name that has the most values, with a curve for each value of the others.

    A range without a step, start:stop, gives 201 points, evenly spaced on the axis. Labels, the title and the
    legend's names may hold mathematics between $ signs.

    \b
    Examples:
      symgm plot "expint(n, x)" --at n=1,2,5 --at x=0.01:10 --log-x -o expint.svg
      symgm plot rho_star --law "Uniform(0, m)" --over "0<m<=M" --at M=0.1:20:0.1 -o rho.pdf
    """
    from symgm.render.curves import plot

    with options.progress("points") as progress:
        tally = plot(output, formulas, split_at(at), maxima=not no_maximum, progress=progress, **rest)
    click.echo(tally.plan.reading, err=True, nl=False)
    return finish(tally)
