"""The macros of a manuscript: how they are defined, how long they last, and what they expand to.

One that needs more of TeX than this (internal commands, or conditionals other than the author's own switches)
is left unexpanded, so that a formula which uses it is skipped.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from latex2mathml.symbols_parser import convert_symbol

from symgm.formula.latex.identifiers import GREEK
from symgm.manuscript.source.tex_tokens import DISPLAY, TexToken, TokenStack, text_of

_PROGRAMMING = re.compile(r"\\(?:[iI]f(?!f$|thenelse|toggle|bool$).*|csname|expandafter|futurelet|.*@.+)")
# Those of LaTeX's own commands that matter to a formula.
_NAMES = """varepsilon vartheta varphi varrho infty partial nabla frac dfrac tfrac binom sqrt sum prod int lim
    sup inf max min exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan det gcd Pr
    le leq ge geq ne neq cdot times bar hat tilde vec mathbb mathbf mathrm operatorname text relax"""
_OF_LATEX = GREEK.union(_NAMES.split())
# Those that an engine, a class or a common package may define.
_OF_OTHERS = re.compile(
    r"\\(?:(?!@undefined).*@.*|pdf.*|XeTeX.*|(?:direct)?lua.*|chapter|(?:sub)*section|proof|theorem|qed.*|.*ref|cite.*"
    r"|url|math.+|text.+|bm|boldsymbol|coloneqq|[lr][vV]ert|align|includegraphics)"
)


class Macro(NamedTuple):
    """What a command stands for."""

    body: Sequence[TexToken]
    ends: Sequence[str] = ()  # for each argument, the token that ends it, or "" for a plain one
    default: Sequence[TexToken] | None = None  # of an optional argument
    starred: bool = False  # whether a star may follow its name, to no effect
    optional_at: int = 0  # the number of arguments before the optional one


# Sentinels, compared by identity: an environment that prints nothing, one that may print nothing, and a name
# without a definition.
HIDDEN, PERHAPS_HIDDEN, _UNDEFINED = Macro(()), Macro(()), Macro(())


class Macros(TokenStack):
    """The macros that are in force, and the commands that define them."""

    def __init__(self) -> None:
        super().__init__()
        self.macros: dict[str, Macro | None] = {}
        self.groups: list[dict[str, Macro | None]] = [{}]  # what to restore at the end of each open group
        self.switches: set[str] = set()  # the author's own conditionals
        self.spelt: set[str] = set()  # the names that \csname may have defined
        self.is_global = False  # whether \global has just been read

    def is_defined(self, name: str) -> bool | None:
        """Tell whether a command has a meaning here; None if that depends on what is installed."""
        if name in self.macros or name[1:] in _OF_LATEX:
            return True
        return None if _OF_OTHERS.fullmatch(name) or convert_symbol(name) or name[1:] in self.spelt else False

    def expand(self, macro: Macro) -> None:
        """Read a macro's arguments, and put its body in their place."""
        if macro.starred:
            self.take("*")
        args = []
        for place, end in enumerate(macro.ends):
            if macro.default is not None and place == macro.optional_at:
                args.append(macro.default if (given := self.optional()) is None else given)
            else:
                args.append(self.until(end) if end else self.argument())
        tokens: list[TexToken] = []
        for text, _, _, final in macro.body:
            if text[0] == "#" and text[1:].isdigit() and int(text[1:]) <= len(args):
                tokens += args[int(text[1:]) - 1]
            else:
                tokens.append(TexToken(text.replace("##", "#"), self.command.file, self.command.line, final))
            if len(tokens) > self.tokens_left:
                break
        self.push(tokens)

    def expanded(self, body: Sequence[TexToken]) -> list[TexToken]:
        """Return the tokens with all macros expanded now, as \\edef wants them."""
        end, command, found = self.command._replace(text="%end"), self.command, []
        self.push([*body, end])
        while (token := self.need()) != end:
            if token.text == r"\noexpand":
                found.append(self.need(blank=False))
            elif not token.final and (macro := self.macros.get(token.text)):
                self.expand(macro)
            else:
                found.append(token)
        self.command = command
        return found

    def define(self, name: str, macro: Macro | None) -> None:
        """Give a name a meaning until its group ends; None leaves it unexpanded."""
        if DISPLAY.fullmatch(name.replace(r"\end{", r"\begin{").replace("]", "[")):
            return  # a class may lay out an equation in its own way, and it is still one
        if self.is_global or self.command.text in (r"\gdef", r"\xdef"):
            for group in self.groups:
                group.pop(name, None)
        else:
            self.groups[-1].setdefault(name, self.macros.get(name, _UNDEFINED))
        commands = (x.text for x in macro.body if not (x.final or x.text in self.switches)) if macro else ()
        self.macros[name] = None if any(map(_PROGRAMMING.fullmatch, commands)) else macro

    def follow_groups(self, name: str) -> None:
        """Open or close a group, if this token does so."""
        if name in ("{", r"\begingroup", r"\bgroup") or name.startswith(r"\begin{"):
            self.groups.append({})
        elif (name in ("}", r"\endgroup", r"\egroup") or name.startswith(r"\end{")) and self.groups[1:]:
            for own, macro in self.groups.pop().items():
                self.macros[own] = macro
                if macro is _UNDEFINED:
                    del self.macros[own]

    def signature(self) -> Macro:
        """Read what follows a name in \\newcommand and \\newenvironment."""
        count = text_of(self.optional() or [])
        if not re.fullmatch(r"\d?", count):
            raise self.command.error(f"a macro has up to 9 arguments, not “{count}”")
        default = self.optional() if count else None
        return Macro(self.argument(), [""] * int(count or 0), default)

    def name(self) -> str:
        """Read the name that is being defined, with or without braces."""
        self.take("*")
        return text_of(self.argument()).strip("{} ")

    def define_unless_provided(self, name: str, macro: Macro | None) -> None:
        if not self.command.text.lower().startswith(r"\provide") or self.is_defined(name) is False:
            self.define(name, macro)

    def new_command(self) -> None:
        self.define_unless_provided(self.name(), self.signature())

    def new_document_command(self) -> None:
        """Read \\NewDocumentCommand, whose arguments may be mandatory, and one of them optional."""
        name, kinds, body = self.name(), text_of(self.argument()), self.argument()
        macro = None
        if found := re.fullmatch(r"(?P<first>[\s+m]*)(?:O\{(?P<default>.*)\})?(?P<rest>[\s+m]*)", kinds):
            default = None if found["default"] is None else self.scanned(found["default"])
            count = (found["first"] + found["rest"]).count("m") + (default is not None)
            macro = Macro(body, [""] * count, default, optional_at=found["first"].count("m"))
        self.define_unless_provided(name, macro)

    def new_environment(self) -> None:
        """Read \\newenvironment, or \\NewEnviron, which hides its text unless it uses \\BODY."""
        name, opening = self.name(), self.signature()
        words, begin = {token.text for token in opening.body}, rf"\begin{{{name}}}"
        has_end = self.command.text.endswith("ment")
        if not has_end:
            self.define(begin, None if r"\BODY" in words else HIDDEN)
        elif words & {r"\setbox", r"\iffalse", r"\comment"} - self.macros.keys():
            self.define(begin, HIDDEN if words - {" "} == {r"\comment"} else PERHAPS_HIDDEN)
        else:
            self.define(begin, opening)
        self.define(rf"\end{{{name}}}", Macro(self.argument()) if has_end else None)

    def exclude_environment(self) -> None:
        self.define(rf"\begin{{{self.name()}}}", HIDDEN)

    def include_environment(self) -> None:
        self.define(rf"\begin{{{self.name()}}}", None)

    def new_operator(self) -> None:
        name = self.name()
        self.define(name, Macro(self.scanned(rf"\operatorname{{{text_of(self.argument())}}}")))

    def new_delimiter(self) -> None:
        name, opening, closing = self.name(), text_of(self.argument()), text_of(self.argument())
        self.define(name, Macro(self.scanned(rf"\left{opening} #2 \right{closing}"), ["", ""], (), True))

    def plain_definition(self) -> None:
        name = self.need(blank=False).text
        pattern = text_of(self.until("{")).split("#")
        self.spelt |= {pattern[0].partition(r"\endcsname")[0]} if name == r"\csname" else set()
        ends = [part[1:].strip() for part in pattern[1:]]
        body, simple = self.until("}"), not pattern[0] and all(len(self.scanned(end)) <= 1 for end in ends)
        if self.command.text in (r"\edef", r"\xdef"):
            body = self.expanded(body)
            # What could not be expanded now, such as a counter, may be something else later.
            simple &= not any(x.text in (name, r"\the") or not self.macros.get(x.text, True) for x in body)
        self.define(name, Macro(body, ends) if simple else None)

    def let(self) -> None:
        name = self.need(blank=False).text
        self.take("=")
        other = self.need(blank=False)
        self.switches |= {name} if other.text in (r"\iftrue", r"\iffalse", *self.switches) else set()
        self.define(name, self.macros.get(other.text) or Macro([other._replace(final=True)]))

    def new_switch(self) -> None:
        """Read \\newif, or \\newboolean and its like, which name the switch in braces."""
        name = self.need(blank=False).text if self.command.text == r"\newif" else rf"\if{self.name()}"
        self.switches.add(name)
        self.define(name, Macro(self.scanned(r"\iffalse", final=True)))
        for value in ("true", "false"):
            self.define(f"\\{name[3:]}{value}", Macro(self.scanned(rf"\let{name}\if{value}", final=True)))

    def set_switch(self) -> None:
        """Read \\setboolean{name}{true}, \\toggletrue{name} and their like."""
        name, said = self.name(), re.search("true|false", self.command.text)
        value = said[0] if said else self.name().lower()
        is_known = value in ("true", "false")
        self.define(rf"\if{name}", Macro(self.scanned(rf"\if{value}", final=True)) if is_known else None)


_DEFINERS: dict[Callable[[Macros], None], str] = {
    Macros.new_command: "newcommand renewcommand providecommand DeclareRobustCommand",
    Macros.new_document_command: """NewDocumentCommand RenewDocumentCommand ProvideDocumentCommand
        DeclareDocumentCommand""",
    Macros.new_environment: "newenvironment renewenvironment NewEnviron RenewEnviron",
    Macros.exclude_environment: "excludecomment excludeversion",
    Macros.include_environment: "includecomment includeversion",
    Macros.plain_definition: "def gdef edef xdef",
    Macros.new_operator: "DeclareMathOperator",
    Macros.new_delimiter: "DeclarePairedDelimiter",
    Macros.let: "let",
    Macros.new_switch: "newif newboolean provideboolean newbool newtoggle",
    Macros.set_switch: "setboolean setbool settoggle booltrue boolfalse toggletrue togglefalse",
}
DEFINERS = {f"\\{name}": method for method, names in _DEFINERS.items() for name in names.split()}
