"""symgm derive"""

import sys

import click

from symgm.cli import options


@click.command("derive", cls=options.FormulaCommand)
@click.argument("source", metavar="FORMULA|LAW", required=False)
@options.where
@options.model
@options.digits_option(10)
@options.format_option()
@click.option("--list", "list_laws", is_flag=True, help="List the named laws and classes.")
def command(source: str | None, digits: int, format: str, list_laws: bool, **model: str | None) -> int:
    """Find a formula's closed form, or the bound ρ* for a law of τ, step by step.

    FORMULA is typed, or LaTeX. If it has no symbols, its value is given too.

    LAW is a named law, a Density, Mass or Transform of your own, a moment class, or a mixture of these. For
    it, this derives the linear rule's risk, the bound ρ*, its limits and its worst case.

    \b
    Examples:
      symgm derive "E[Abs(X)]" --where "X ~ N(mu, 1)"
      symgm derive "Poisson(lambda)" --over "0<lambda<=Lambda"
      symgm derive "Density(2*t/s^2, (t, 0, s))" --over "0<s<=S" --format latex
      symgm derive "0.9*Point(1) + 0.1*Between(1, T)" --psi "[[2,1],[1,2]]"
    """
    from symgm.derivation import Derived, derive
    from symgm.render.derivation import write_bound, write_catalogue, write_derived

    if list_laws:
        write_catalogue(sys.stdout, format)
    elif source is None:
        raise click.UsageError('Give a formula, a law such as "Poisson(lambda)", or --list.')
    elif isinstance(found := derive(source, **model), Derived):
        return 0 if write_derived(sys.stdout, found, format, digits) else 3
    else:
        write_bound(sys.stdout, found, format, digits)
    return 0
