"""symgm report"""

import click

from symgm.cli import options


@click.command("report")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .pdf, .tex or .html file.")
@options.root_option
@options.digits_option(None)
def command(files: tuple[str, ...], output: str, root: str | None, digits: int | None) -> int:
    """Write what `verify` finds as a paper: errata, derivations, recomputed tables and figures.

    A FILE is a manuscript or a derivation module, as for `verify`. With none, the report is on the two
    bundled documents. A PDF needs pdflatex.

    \b
    Examples:
      symgm report -o report.pdf
      symgm report paper.tex -o checked.html
    """
    from symgm.claims.verdict import exit_status
    from symgm.render.report.file import report
    from symgm.render.verdicts import tally

    with options.progress("checking") as progress:
        verdicts = report(output, *files, digits=digits, progress=progress, root=root)
    click.echo(f"{tally(verdicts)} Wrote {output}.", err=True)
    return exit_status(verdicts)
