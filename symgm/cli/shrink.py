"""symgm shrink"""

import sys

import click

from symgm.cli import options


@click.command("shrink")
@click.argument("file")
@click.option("--successes", metavar="COLUMN", help="Successes, out of --trials.")
@click.option("--trials", metavar="COLUMN|N", help="Each row's trials, or one number for all.")
@click.option("--counts", metavar="COLUMN", help="Poisson counts.")
@click.option(
    "--exposure", metavar="COLUMN|NUMBER", help="Each count's time or size. Estimates are then rates."
)
@click.option("--values", metavar="COLUMN", help="Normal values, with a known --sd or --variances.")
@click.option("--sd", metavar="COLUMN|NUMBER", help="Each value's standard deviation, or one for all.")
@click.option("--variances", metavar="COLUMN|NUMBER", help="Each value's variance, instead of --sd.")
@click.option("--toward", metavar="NUMBER", help="Shrink toward this, and not toward the mean.")
@click.option("--constant", metavar="C", help="The rule's constant.  [default: n−3, or n−2 with --toward]")
@click.option("--no-totals", is_flag=True, help="Every row is data, even if it looks like a total.")
@click.option("--plot", "-o", metavar="FILE", help="Also draw raw against shrunken (.pdf, .svg or .png).")
@options.digits_option(10)
@options.format_option("csv")
def command(
    file: str,
    toward: str | None,
    constant: str | None,
    no_totals: bool,
    plot: str | None,
    digits: int,
    format: str,
    **data: str,
) -> int:
    """Shrink a table's proportions, counts or values toward their mean.

    With equal trials, exposures or variances this is the positive-part Lindley rule. With unequal ones, an
    empirical Bayes rule shrinks the less precise rows more. Estimates are on the data's own scale. A value
    whose standard deviation is 0 is kept, and one whose standard deviation is inf gets the center.

    \b
    Examples:
      symgm shrink batting.csv --successes hits --trials at_bats
      symgm shrink schools.csv --values effect --sd se --plot schools.pdf
      symgm shrink counties.csv --counts cases --exposure person_years
    """
    from symgm.render.plots import check_picture_name, save_plot
    from symgm.render.shrinkage import shrunk_plot, summary, write_shrunk
    from symgm.shrinkage.james_stein import shrink_observations
    from symgm.shrinkage.observations import choose_kind, read_observations

    kind, names = choose_kind(**data)
    if plot:
        check_picture_name(plot)
    table = read_observations(file, kind, list(map(str, names)), totals=not no_totals)
    if table.left_out:
        click.echo(
            f"symgm: left out as notes or totals: line {', '.join(map(str, table.left_out))}", err=True
        )
    shrunk = shrink_observations(table.observations, kind, digits, constant, toward)
    if plot:
        save_plot(shrunk_plot(shrunk, kind), plot)
    if format == "csv":
        click.echo("\n".join(summary(shrunk)), err=True)
    write_shrunk(sys.stdout, table, shrunk, kind, format)
    return 0
