"""symgm check"""

import sys
from typing import Any

import click

from symgm.cli import options


@click.command("check", cls=options.FormulaCommand)
@click.argument("claim")
@options.where
@click.option("--table", metavar="FILE", help="Check once for each row; the columns are the claim's symbols.")
@options.law
@options.model
@options.digits_option(None)
@options.format_option("csv")
def command(
    claim: str, where: str, table: str | None, digits: int | None, format: str, **setting: Any
) -> int:
    """Prove or refute an identity, an inequality, or a chain of them.

    CLAIM is typed, or LaTeX. A decimal that stands alone on one side of = is a printed value, and is judged
    by its last digit.

    \b
    Examples:
      symgm check "log(1+x) >= x/(1+x)" --where "x>-1"
      symgm check "value = expint(n, x)" --table printed.csv
      symgm check "rule_risk(5) = 2.08813" --law "Poisson(2)" --dim 3
    """
    from symgm.claims.check import check, check_table
    from symgm.claims.verdict import exit_status
    from symgm.render.verdicts import write_verdicts

    if table is None:
        verdicts = [check(claim, where, digits, **setting)]
    else:
        with options.progress("checking") as progress:
            verdicts, left_out = check_table(claim, table, where, digits, progress, **setting)
        for line in left_out:
            click.echo(f"{table}:{line}: left out, as a note or a total", err=True)
    write_verdicts(sys.stdout, verdicts, format)
    return exit_status(verdicts)
