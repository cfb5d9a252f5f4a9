"""A manuscript's tokens as TeX would see them: comments gone, macros expanded, and \\input files read.

TeX is never run. A macro that needs it to be (one with conditionals or internal commands) is left unexpanded,
so that a formula which uses it is skipped.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from symgm.errors import InputError
from symgm.files import read_text

MAX_NESTING = 200  # of macros and files
SPARE_TOKENS, GROWTH = 300_000, 20  # what macros may produce: so many, and so many more a token of source
MAX_NAME = 200  # characters of an input file's name, beyond which the system might refuse to look for it
DIRECTIVE, UNREAD = "%symgm:", "%unread:"  # how the tokens start that stand for no TeX

DISPLAY = re.compile(
    r"\\\[|\\begin\{(equation|displaymath|align|alignat|flalign|gather|multline|(?:IEEE)?eqnarray|dmath)\*?\}"
)
_TOKEN = re.compile(
    r"(?P<verbatim>\\begin\{(?P<name>[vV]erbatim\*?|comment|lstlisting|minted)\}(?s:.*?)(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^a-zA-Z*{\[]).*?(?P=mark)|\\(?:url|href)\{[^{}\n]*\})"
    r"|%+[ \t]*symgm[ \t]*:(?P<directive>.*)|(?P<comment>%.*\n?[ \t]*)"
    r"|\\(?:begin|end)\s*\{[a-zA-Z]+\*?\}|\\[a-zA-Z@]+|\\(?s:.)|#+[1-9]|\s+|[a-zA-Z]+|."
)
_IF = re.compile(r"\\if(?!f$|thenelse)")
_PROGRAMMING = re.compile(r"\\(?:if(?!f$).*|csname|expandafter|futurelet|.*@.+)")


class TexToken(NamedTuple):
    """Letters in a row are one token, and so is \\begin{name}. A `final` token is not expanded."""

    text: str
    file: str
    line: int
    final: bool = False

    def error(self, cause: str) -> InputError:
        """Return an error that names this token's file and line."""
        return InputError(f"{self.file}:{self.line}: {cause}")


class _Macro(NamedTuple):
    body: Sequence[TexToken]
    ends: Sequence[str] = ()  # for each argument, the token that ends it, or "" for a plain one
    default: Sequence[TexToken] | None = None  # of an optional first argument
    starred: bool = False  # whether a star may follow its name, to no effect


def text_of(tokens: Sequence[TexToken]) -> str:
    """Return the tokens as source text."""
    text = "".join(token.text + "\0" * bool(re.match(r"\\[a-zA-Z]+$", token.text)) for token in tokens)
    return re.sub("\0(?=[a-zA-Z])", " ", text).replace("\0", "").strip()


def read_source(path: Path) -> list[TexToken]:
    """Return the expanded tokens of a manuscript, up to \\end{document}."""
    return list(_Expander(path).tokens())


def _scan(text: str, file: str, line: int = 1) -> Iterator[TexToken]:
    for match in _TOKEN.finditer(text):
        if match["directive"] is not None:
            yield TexToken(DIRECTIVE + match["directive"].strip(), file, line)
        elif match[0].isspace() or match["verbatim"]:
            yield TexToken("\n\n" if match[0].count("\n") > 1 else " ", file, line)
        elif not match["comment"]:
            yield TexToken(match[0] if len(match[0]) == 2 else "".join(match[0].split()), file, line)
        line += match[0].count("\n")


class _Expander:
    """Reads tokens from a stack of files and macro bodies, as TeX does (Knuth, The TeXbook, chapter 20)."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.frames: list[tuple[list[TexToken], Path | None]] = []  # what is still to be read, each reversed
        self.macros: dict[str, _Macro | None] = {}
        self.groups: list[dict[str, _Macro | None]] = [{}]  # what to restore at the end of each open group
        self.branches: list[bool] = []  # for each open \if, whether it is known to be true
        self.tokens_left, self.seen = SPARE_TOKENS, set[Path]()
        self.command = TexToken("", str(path), 1)  # the one being carried out
        self.open(path)

    def tokens(self) -> Iterator[TexToken]:
        while (token := self.pop()) and token.text != r"\end{document}":
            name = token.text
            if name[0] not in "\\{}":
                yield token
                continue
            self.command = token
            if not token.final and (macro := self.macros.get(name)):
                self.expand(macro)
            elif name in _COMMANDS:
                _COMMANDS[name](self)
            elif _IF.match(name) or name in (r"\else", r"\fi"):
                self.branch(name)
            else:
                self.follow_groups(name)
                yield token

    def pop(self) -> TexToken | None:
        while self.frames and not self.frames[-1][0]:
            self.frames.pop()
        return self.frames[-1][0].pop() if self.frames else None

    def push(self, tokens: Sequence[TexToken], file: Path | None = None) -> None:
        """Put the tokens of a macro or of a `file` in front of all that is still to be read."""
        self.tokens_left -= len(tokens)
        if self.tokens_left < 0 or len(self.frames) > MAX_NESTING:
            raise self.command.error(f"{self.command.text} expands without end; does a macro call itself?")
        self.frames.append((list(reversed(tokens)), file))

    def put_back(self, token: TexToken) -> None:
        self.frames[-1][0].append(token)

    def need(self, blank: bool = True) -> TexToken:
        """Take the next token, or unless `blank` the next that is not blank; the file may not end here."""
        while token := self.pop():
            if blank or not token.text.isspace():
                return token
        raise self.command.error(f"the file ends within the arguments of {self.command.text}")

    def take(self, text: str) -> bool:
        """Pass over the next token that is not blank if it is `text`, and tell whether it was."""
        token = self.need(blank=False)
        if token.text != text:
            self.put_back(token)
        return token.text == text

    def until(self, end: str) -> list[TexToken]:
        """Take the tokens up to the first `end` outside all braces, and pass over that."""
        tokens, depth = list[TexToken](), 0
        while (token := self.need()).text != end or depth:
            opening = token.text.replace(r"\end", r"\begin").replace(r"\]", r"\[")
            ends_display = opening != token.text and DISPLAY.fullmatch(opening)
            if ends_display and self.command.text not in _COMMANDS and opening not in text_of(tokens):
                self.put_back(token)  # a brace is missing, which should cost only this display
                return [token._replace(text="{"), *tokens]
            depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        return tokens

    def argument(self) -> list[TexToken]:
        token = self.need(blank=False)
        if token.text.isalpha() and len(token.text) > 1:
            self.put_back(token._replace(text=token.text[1:]))
            token = token._replace(text=token.text[0])
        return self.until("}") if token.text == "{" else [token]

    def optional(self) -> list[TexToken] | None:
        return self.until("]") if self.take("[") else None

    def expand(self, macro: _Macro) -> None:
        if macro.starred:
            self.take("*")
        args = []
        if macro.default is not None:
            given = self.optional()
            args = [macro.default if given is None else given]
        args += [self.until(end) if end else self.argument() for end in macro.ends[len(args) :]]
        tokens: list[TexToken] = []
        for text, _, _, final in macro.body:
            if text[0] == "#" and text[1:].isdigit() and int(text[1:]) <= len(args):
                tokens += args[int(text[1:]) - 1]
            else:
                tokens.append(TexToken(text.replace("##", "#"), self.command.file, self.command.line, final))
            if len(tokens) > self.tokens_left:
                break
        self.push(tokens)

    def define(self, name: str, macro: _Macro | None) -> None:
        """Give a name a meaning until its group ends; None leaves it unexpanded."""
        if self.command.text not in (r"\gdef", r"\xdef"):
            self.groups[-1].setdefault(name, self.macros.get(name))
        commands = (token.text for token in macro.body if not token.final) if macro else ()
        self.macros[name] = None if any(map(_PROGRAMMING.fullmatch, commands)) else macro

    def follow_groups(self, name: str) -> None:
        if name == "{" or name.startswith(r"\begin{"):
            self.groups.append({})
        elif (name == "}" or name.startswith(r"\end{")) and len(self.groups) > 1:
            self.macros |= self.groups.pop()

    def scanned(self, text: str, final: bool = False) -> list[TexToken]:
        return [token._replace(final=final) for token in _scan(text, self.command.file, self.command.line)]

    def signature(self) -> _Macro:
        """Read what follows a name in \\newcommand and \\newenvironment."""
        count = text_of(self.optional() or [])
        if not re.fullmatch(r"\d?", count):
            raise self.command.error(f"a macro has up to 9 arguments, not “{count}”")
        default = self.optional() if count else None
        return _Macro(self.argument(), [""] * int(count or 0), default)

    def name(self) -> str:
        self.take("*")
        return text_of(self.argument())

    def new_command(self) -> None:
        name, macro = self.name(), self.signature()
        if self.command.text != r"\providecommand" or not self.macros.get(name):
            self.define(name, macro)

    def new_environment(self) -> None:
        name = self.name()
        self.define(rf"\begin{{{name}}}", self.signature())
        self.define(rf"\end{{{name}}}", _Macro(self.argument()))

    def new_operator(self) -> None:
        name = self.name()
        self.define(name, _Macro(self.scanned(rf"\operatorname{{{text_of(self.argument())}}}")))

    def new_delimiter(self) -> None:
        name, opening, closing = self.name(), text_of(self.argument()), text_of(self.argument())
        self.define(name, _Macro(self.scanned(rf"\left{opening} #2 \right{closing}"), ["", ""], (), True))

    def plain_definition(self) -> None:
        name = self.need(blank=False).text
        pattern = text_of(self.until("{")).split("#")
        ends = [part[1:].strip() for part in pattern[1:]]
        body, simple = self.until("}"), not pattern[0] and all(len(self.scanned(end)) <= 1 for end in ends)
        grows = self.command.text in (r"\edef", r"\xdef") and any(token.text == name for token in body)
        self.define(name, _Macro(body, ends) if simple and not grows else None)

    def let(self) -> None:
        name = self.need(blank=False).text
        self.take("=")
        other = self.need(blank=False)
        self.define(name, self.macros.get(other.text) or _Macro([other._replace(final=True)]))

    def new_switch(self) -> None:
        name = self.need(blank=False).text
        self.define(name, _Macro(self.scanned(r"\iffalse", final=True)))
        for value in ("true", "false"):
            self.define(f"\\{name[3:]}{value}", _Macro(self.scanned(rf"\let{name}\if{value}", final=True)))

    def branch(self, name: str) -> None:
        """Leave out a branch that is known to be false. Of any other conditional, both are read."""
        if name.startswith(r"\if"):
            self.branches.append(name == r"\iftrue")
        if name == r"\iffalse" or (name == r"\else" and any(self.branches[-1:])):
            depth = 0
            while (name := self.need().text) not in (r"\else", r"\fi") or depth:
                depth += bool(_IF.match(name)) - (name == r"\fi")
        if name == r"\fi":
            del self.branches[-1:]

    def end_input(self) -> None:
        for tokens in [tokens for tokens, file in self.frames if file][-1:]:
            tokens.clear()

    def input(self) -> None:
        up_to_blank = takewhile(lambda token: not token.text.isspace(), iter(self.need, None))
        name = text_of(self.until("}") if self.take("{") else list(up_to_blank))
        paths = (self.folder / f"{name}.tex", self.folder / name)
        path = next((path for path in paths if self.is_inside(path) and path.is_file()), None)
        if path is None:
            self.push([self.command._replace(text=f"{UNREAD}“{name}” is no file in the manuscript's folder")])
        elif any(file == path.resolve() for _, file in self.frames):
            raise self.command.error(f"{name} inputs itself")
        else:
            self.open(path)

    def is_inside(self, path: Path) -> bool:
        is_name = "\0" not in str(path) and len(path.name) < MAX_NAME
        return is_name and path.resolve().is_relative_to(self.folder.resolve())

    def open(self, path: Path) -> None:
        tokens = list(_scan(read_text(path) + "\n\n", str(path)))
        if path.resolve() not in self.seen:
            self.seen.add(path.resolve())
            self.tokens_left += GROWTH * len(tokens)
        self.push(tokens, path.resolve())


_COMMANDS = {
    **dict.fromkeys((r"\newcommand", r"\renewcommand"), _Expander.new_command),
    **dict.fromkeys((r"\providecommand", r"\DeclareRobustCommand"), _Expander.new_command),
    **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), _Expander.new_environment),
    **dict.fromkeys((r"\def", r"\gdef", r"\edef", r"\xdef"), _Expander.plain_definition),
    **dict.fromkeys((r"\input", r"\include", r"\subfile"), _Expander.input),
    r"\DeclareMathOperator": _Expander.new_operator,
    r"\DeclarePairedDelimiter": _Expander.new_delimiter,
    r"\let": _Expander.let,
    r"\newif": _Expander.new_switch,
    r"\endinput": _Expander.end_input,
}
