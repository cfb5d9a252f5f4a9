"""symgm verify"""

import sys

import click

from symgm.cli import options


@click.command("verify")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--only", default="", metavar="TEXT", help="Keep the claims whose ids contain this.")
@click.option("--verbose", "-v", is_flag=True, help="List every claim, the skipped ones too.")
@options.root_option
@options.digits_option(None)
@options.format_option("csv")
def command(
    files: tuple[str, ...], only: str, verbose: bool, root: str | None, digits: int | None, format: str
) -> int:
    """Check every formula and number of a document.

    A FILE is a manuscript (.tex, .md, .qmd, .Rmd or .ipynb) or a derivation module (.py). With none, the two
    bundled documents are re-derived and checked.

    \b
    Examples:
      symgm verify --only table2 --digits 50 --format json
      symgm verify paper.tex
    """
    from symgm.claims.verdict import exit_status
    from symgm.documents import check_documents
    from symgm.render.verdicts import verdicts_of, write_sections

    with options.progress("checking") as progress:
        sections = check_documents(files, only, digits, progress, root=root, with_proofs=format == "json")
    write_sections(sys.stdout, sections, format, list_all=verbose or bool(only))
    return exit_status(verdicts_of(sections))
