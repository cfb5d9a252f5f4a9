"""symgm plot"""

from typing import Any

import click

from symgm.cli import options
from symgm.cli.table import checked, report, split_at, tabulated


@click.command("plot", context_settings={"ignore_unknown_options": True})
@tabulated
@click.option("--log-x", is_flag=True, help="A logarithmic horizontal axis.")
@click.option("--log-y", is_flag=True, help="A logarithmic vertical axis.")
@click.option("--no-maximum", is_flag=True, help="Do not mark each curve's highest point.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .pdf, .svg or .png file.")
def command(
    formulas: tuple[str, ...],
    at: tuple[str, ...],
    points: str | None,
    where: str,
    log_x: bool,
    log_y: bool,
    no_maximum: bool,
    output: str,
    **setting: Any,
) -> int:
    """Draw formulas against the name that has the most values, with a curve for each value of the others.

    A range without a step, start:stop, gives 201 points, evenly spaced on the axis.

    \b
    Examples:
      symgm plot "expint(n, x)" --at n=1,2,5 --at x=0.01:10 --log-x -o expint.svg
      symgm plot rho_star --law "Uniform(0, m)" --over "0<m<=M" --at M=0.1:20:0.1 -o rho.pdf
    """
    from symgm.numeric.rounding import Decimals
    from symgm.render.curves import DIGITS, plot_values, sampled
    from symgm.render.plots import check_picture_name, save_plot
    from symgm.render.values import Tally
    from symgm.tables.quantity import Setting
    from symgm.tables.table import plan_table

    check_picture_name(output)
    axes = [(name, sampled(values, log_x)) for name, values in split_at(at)]
    plan = plan_table(checked(formulas), axes, points, Decimals(DIGITS), where, Setting(**setting))
    click.echo(plan.reading, err=True)
    with options.progress("points") as progress:
        tally = Tally(plan, progress)
        plot = plot_values(plan, tally.blocks(), log_x, log_y, not no_maximum)
    save_plot(plot, output)
    return report(tally)
