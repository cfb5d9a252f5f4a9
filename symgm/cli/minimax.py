"""symgm minimax"""

import sys

import click

from symgm.cli import options

DIGITS = 12  # that are printed, unless others are asked for
FEWEST_DIGITS = 6  # to which the bracket is closed, even if fewer are printed
ROUNDING_ROOM = 0.9  # of the default tolerance, so that the rounded bounds still meet it


@click.command("minimax")
@click.argument("law")
@options.model
@options.where
@click.option(
    "--digits",
    type=click.IntRange(1, 100),
    help="Significant digits of both bounds.  [default: 12, of bounds within a relative 1e-9]",
)
@click.option(
    "--plot", "-o", metavar="FILE", help="Draw the rule's risk across the class (.pdf, .svg, .png)."
)
@options.format_option()
def command(law: str, digits: int | None, plot: str | None, format: str, **model: str | None) -> int:
    """Bracket the true Γ-minimax risk of a class, and find its least favorable mixture.

    LAW is a law whose parameters range, a moment class, a mixture of these, or Bounded(m) or
    BoundedUnimodal(m). For a single law, the result is its Bayes risk.

    \b
    Examples:
      symgm minimax "0.9*Point(1) + 0.1*Point(t)" --over "1<=t<=50" --dim 10
      symgm minimax "Bounded(3)" --digits 20 --plot risk.png
    """
    from symgm.minimax.bound.linear_bound import derive
    from symgm.minimax.quantities import TOLERANCE, minimax_solution
    from symgm.render.minimax import risk_plot, write_solution
    from symgm.render.plots import check_picture_name, save_plot

    if plot:
        check_picture_name(plot)
    bound = derive(law, **model)
    tolerance = 10.0 ** -max(digits, FEWEST_DIGITS) if digits else ROUNDING_ROOM * TOLERANCE
    solution = minimax_solution(bound, tolerance=tolerance)
    if plot:
        save_plot(risk_plot(solution), plot)
    write_solution(sys.stdout, bound, solution, format, digits or DIGITS)
    if not solution.closed:
        click.echo(f"symgm: the bracket could not be closed to a relative {tolerance:.0e}", err=True)
    return 0 if solution.closed else 3
