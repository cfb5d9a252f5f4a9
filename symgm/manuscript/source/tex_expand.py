r"""A manuscript's tokens as TeX would print them: comments gone, macros expanded, and \input files read.

TeX is never run.
"""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from symgm.errors import InputError
from symgm.manuscript.source.files import MARKDOWN, SourceFiles, source_text
from symgm.manuscript.source.tex_conditionals import BRACED_CONDITIONALS, WITH_BRANCHES, Conditionals
from symgm.manuscript.source.tex_macros import DEFINERS, HIDDEN, PERHAPS_HIDDEN
from symgm.manuscript.source.tex_tokens import MAX_NESTING, UNREAD, TexToken, listed, scan, text_of

BEGIN, END = r"\begin{document}", r"\end{document}"
# These take a macro as a whole argument, as in \frac1\twopi. A ^ or a \sqrt takes only its first token.
_OF_TWO_ARGUMENTS = re.compile(r"\\(?:[dtcs]?frac|nicefrac|[dt]?binom)")
# LaTeX's commands that print their argument as it is, or nothing.
_WRAPPERS = r"""\def\ensuremath#1{#1}\def\mathchoice#1#2#3#4{#1}\def\xspace{}\def\aftergroup{}\def\mathopen{}
\def\mathclose{}\def\mathrel#1{#1}\def\mathbin#1{#1}\def\mathord#1{#1}\def\smash#1{#1}\def\mathclap#1{#1}
\newcommand\hyperref[2][]{#2}\def\cancel#1{#1}\def\vdotswithin#1{\vdots}\def\phantom#1{}\def\hphantom#1{}
\newcommand\deleted[2][]{}\newcommand\added[2][]{#2}\newcommand\replaced[3][]{#2}"""
_LOST = f"{UNREAD}the macros of "  # how the note on a package that could not be read begins
_GROUP_MARKS = (r"\begingroup", r"\endgroup", r"\bgroup", r"\egroup")  # which print nothing, unlike braces


def read_source(files: SourceFiles) -> list[TexToken]:
    r"""Return the expanded tokens of a manuscript, up to \end{document}."""
    return list(_Expander(files).tokens())


class _Expander(Conditionals):
    """Goes through the tokens, and carries out those commands that decide what is printed."""

    def __init__(self, files: SourceFiles) -> None:
        super().__init__()
        self.files = files
        self.folders: dict[Path, list[Path]] = {}  # in which each file's own inputs are sought
        self.awaited: list[int] = []  # for each argument that a fraction still lacks, the depth of its group
        self.parts: set[Path] = set()  # the files that are documents of their own
        self.options: set[str] | None = None  # those of the package "optional", if it is loaded
        self.chosen: set[str] = set()  # the options of the package that is being read
        self.declared: dict[str, list[TexToken]] = {}  # and what it does for each that it knows
        self.has_begun = False  # whether the preamble is over
        self.command = TexToken("", str(files.main), 1)
        self.included: set[str] | None = None  # the files of \includeonly
        self.open(files.main, [files.main.parent])
        self.push(self.scanned(_WRAPPERS))

    def tokens(self) -> Iterator[TexToken]:
        while token := self.pop():
            if token.text == END:  # of a document within the manuscript, or else of all
                del self.frames[
                    max((k for k, (_, x) in enumerate(self.frames) if x in self.parts), default=0) :
                ]
            elif self.awaited and self._is_put_in_braces(token):
                continue
            elif token.text[0] not in "\\{}" or not self._is_carried_out(token):
                yield token

    def _is_carried_out(self, token: TexToken) -> bool:
        """Carry out a command and return True, or return False if it is to be printed."""
        name, self.command = token.text, token
        self.is_defining = name in DEFINERS or name in BRACED_CONDITIONALS
        if (macro := self.macros.get(name)) is HIDDEN or macro is PERHAPS_HIDDEN:
            end = name.replace("begin", "end", 1)
            body = list(takewhile(lambda own: own.text != end, iter(self.need, None)))
            self.leave_out(body if macro is PERHAPS_HIDDEN else [])
        elif macro and not token.final:
            self.expand(macro)
        elif command := DEFINERS.get(name) or (name not in self.macros and _COMMANDS.get(name)):
            command(self)
            self.is_global = name == r"\global"
        elif name == r"\opt" and self.options is not None:
            self.optional_text(self.options)
        elif self.opens_conditional(name):
            self.conditional()
        elif WITH_BRANCHES.fullmatch(name) and name not in self.macros:
            tested = self.argument() if name.startswith(r"\if") else []  # which needs no braces
            self.leave_out([*tested, *self.branches()])
        else:
            if name in self.macros and not (macro or token.final or name.startswith((r"\begin", r"\end"))):
                self.leave_out_displays()
            self.follow_groups(name)
            self.has_begun |= name == BEGIN
            self.awaited += [len(self.groups)] * 2 if _OF_TWO_ARGUMENTS.fullmatch(name) else []
            return name in (*_GROUP_MARKS, r"\fi")
        return True

    def _is_put_in_braces(self, token: TexToken) -> bool:
        """Count the token if it is an argument of a fraction, and put it in braces if it is a macro too."""
        while self.awaited and self.awaited[-1] > len(self.groups):
            self.awaited.pop()
        if self.awaited[-1:] != [len(self.groups)] or token.text.isspace():
            return False
        if not token.final and (macro := self.macros.get(token.text)) and not macro.ends:
            self.push([token._replace(text="{"), token, token._replace(text="}")])
            return True
        for _ in token.text if token.text.isalpha() else [token]:
            del self.awaited[len(self.awaited) - (self.awaited[-1:] == [len(self.groups)]) :]
        return False

    def unless(self) -> None:
        self.command = self.need(blank=False)
        if macro := self.macros.get(self.command.text):
            self.command = self.command._replace(text=text_of(macro.body))
        self.conditional(is_negated=True)

    def end_branch(self) -> None:
        self.passed_over()

    def input(self) -> None:
        up_to_blank = takewhile(lambda token: not token.text.isspace(), iter(self.need, None))
        name = self._file_name(self.until("}") if self.take("{") else list(up_to_blank))
        if self.command.text != r"\include" or self.included is None or name in self.included:
            self._read(name, [])

    def include_only(self) -> None:
        self.included = listed(self._file_name(self.argument()))

    def import_file(self) -> None:
        r"""Read \import{folder}{name}, within which inputs are sought in that folder first."""
        self.take("*")
        folder, name = self._file_name(self.argument()), self._file_name(self.argument())
        self._read(name, [own / folder for own in self._folders()])

    def load_class(self) -> None:
        """Read the author's own class; or the preamble of the book, if this is one of its chapters."""
        given, name = text_of(self.optional() or []), self._file_name(self.argument())
        if name == "subfiles" and not self.has_begun:
            self._read(given, [], only_preamble=True)
        else:
            self.chosen = listed(given)  # the options of the class reach all packages
            self._read_package(name, ".cls", set())

    def load_packages(self) -> None:
        """Read the author's own packages. Installed ones are not looked for."""
        options, names = text_of(self.optional() or []), self._file_name(self.argument()).split(",")
        if names == ["optional"]:
            self.options = listed(options)
        for name in names:
            self._read_package(name.strip(), ".sty", listed(options))

    def _read_package(self, name: str, suffix: str, options: set[str]) -> None:
        """Read a package by itself, so that one that needs more of TeX costs only its own macros."""
        path = self.files.find(name, [suffix], folders := self._folders())
        if not path or path.resolve() in self.seen or len(self.seen) > MAX_NESTING:
            return
        frames, tokens_left = self.frames, self.tokens_left
        depth, before = len(self.groups), dict(self.macros)
        outer, self.frames = (self.chosen, self.declared), []
        self.chosen, self.declared = self.chosen | options, {}
        command, notes = self.command, list[TexToken]()
        try:
            self.open(path, folders)
            notes.extend(x for x in self.tokens() if x.text.startswith(_LOST))
        except InputError as error:
            notes.append(command._replace(text=f"{_LOST}{path.name} are left out: {error}"))
            self.macros |= {x: None for x, macro in self.macros.items() if macro is not before.get(x)}
        self.frames, self.tokens_left, self.groups = frames, tokens_left, self.groups[:depth]
        self.chosen, self.declared, self.command = *outer, command
        if notes:
            self.push(notes)

    def declare_option(self) -> None:
        name = text_of(self.argument())
        self.declared[name] = self.argument()

    def run_options(self) -> None:
        r"""Carry out the options that \ExecuteOptions lists, or else those that the author chose."""
        names = listed(text_of(self.argument())) if self.command.text == r"\ExecuteOptions" else self.chosen
        self.push([token for name, code in self.declared.items() if name in names for token in code])

    def at_beginning(self) -> None:
        self.push(self.argument())

    def _file_name(self, tokens: list[TexToken]) -> str:
        return text_of(self.expanded(tokens)).strip('"')

    def _folders(self) -> list[Path]:
        files = (self.folders[file] for _, file in reversed(self.frames) if file)
        return next(files, [self.files.main.parent])

    def _read(self, name: str, first: list[Path], only_preamble: bool = False) -> None:
        """Read an input. One that TeX would not find is sought beside the file that names it, and above."""
        folders = [*first, *self._folders()]
        others = [Path(self.command.file).parent, *self.files.main.resolve().parents]
        if (path := self.files.find(name, (".tex", ""), [*folders, *others])) is None:
            self.note_unread(f"“{name}” is no file under {self.files.root.name}/; see --root")
        else:
            if is_part := self.command.text.startswith(r"\subfile"):
                self.parts.add(path.resolve())
            is_own_folder = bool(first) or is_part or only_preamble
            self.open(path, list(dict.fromkeys([path.parent] * is_own_folder + folders)), only_preamble)

    def open(self, path: Path, folders: list[Path], only_preamble: bool = False) -> None:
        """Begin a file. Of one that is a whole document within another, only the body is read."""
        if path.suffix.lower() in MARKDOWN:
            from symgm.manuscript.source.markdown import markdown_tokens  # slow to import

            tokens = markdown_tokens(source_text(path), path)
        else:
            tokens = list(scan(source_text(path) + "\n\n", str(path)))
        texts = [token.text for token in tokens]
        is_document = next((text for text in texts if not text.isspace()), "") == r"\documentclass"
        if BEGIN in texts and (only_preamble or (self.has_begun and is_document)):
            tokens = tokens[: texts.index(BEGIN)] if only_preamble else tokens[texts.index(BEGIN) + 1 :]
            self.parts.add(path.resolve())
        self.folders[path.resolve()] = folders
        self.push_file(tokens, path.resolve())


_COMMANDS: dict[str, Callable[[_Expander], None]] = {
    **dict.fromkeys((r"\input", r"\include", r"\subfile", r"\subfileinclude"), _Expander.input),
    **dict.fromkeys((r"\import", r"\subimport", r"\inputfrom", r"\subinputfrom"), _Expander.import_file),
    **dict.fromkeys((r"\usepackage", r"\RequirePackage"), _Expander.load_packages),
    r"\includeonly": _Expander.include_only,
    r"\documentclass": _Expander.load_class,
    **dict.fromkeys((r"\ExecuteOptions", r"\ProcessOptions"), _Expander.run_options),
    r"\DeclareOption": _Expander.declare_option,
    r"\AtBeginDocument": _Expander.at_beginning,
    **dict.fromkeys(BRACED_CONDITIONALS, _Expander.braced_conditional),
    r"\@gobble": lambda own: own.leave_out(own.argument()),
    r"\global": lambda _: None,
    r"\unless": _Expander.unless,
    r"\else": _Expander.end_branch,
    r"\endinput": _Expander.end_file,
}
