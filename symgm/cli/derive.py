"""symgm derive"""

import sys

import click

from symgm.cli import options


@click.command("derive")
@click.argument("law", required=False)
@options.model
@options.where
@options.digits_option(10)
@options.format_option()
@click.option("--list", "list_laws", is_flag=True, help="List the named laws and classes.")
def command(law: str | None, digits: int, format: str, list_laws: bool, **model: str | None) -> None:
    """Derive the linear rule's risk, the bound ρ*, its limits and its worst case, for a law of τ.

    LAW is a named law, a Density, Mass or Transform of your own, a moment class, or a mixture of these.

    \b
    Examples:
      symgm derive "Poisson(lambda)" --over "0<lambda<=Lambda"
      symgm derive "Density(2*t/s^2, (t, 0, s))" --over "0<s<=S" --format latex
      symgm derive "0.9*Point(1) + 0.1*Between(1, T)" --psi "[[2,1],[1,2]]"
    """
    from symgm.minimax.bound.linear_bound import derive
    from symgm.render.derivation import write_bound, write_catalogue

    if list_laws:
        write_catalogue(sys.stdout, format)
    elif law is None:
        raise click.UsageError('Give a law, such as "Poisson(lambda)", or --list.')
    else:
        write_bound(sys.stdout, derive(law, **model), format, digits)
