"""TeX's conditionals. A branch that is false is passed over, and so is one of which that cannot be told."""

import operator
import re
from collections.abc import Sequence
from itertools import pairwise

from symgm.manuscript.tex_macros import DEFINERS, Macros
from symgm.manuscript.tex_tokens import DISPLAY, TexToken, text_of

# The commands that take their branches in braces, and what names the switch within their first argument.
BRACED_CONDITIONALS = {
    r"\ifthenelse": r"\\boolean\{(\w+)\}",
    r"\iftoggle": r"(\w+)",
    r"\ifbool": r"(\w+)",
}
_COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_INPUTS = re.compile(r"\\(?:input|include|subfile|(?:sub)?import)")


class Conditionals(Macros):
    """Decides conditionals, as far as the manuscript's own text does."""

    def opens_conditional(self, name: str) -> bool:
        r"""Tell whether this token, which has just been read, needs a \fi. Those of packages take braces."""
        if name in self.macros:
            return name in self.switches
        if not name.startswith(r"\if") or name == r"\iff" or name in BRACED_CONDITIONALS:
            return False
        self.put_back(following := self.need())
        return following.text != "{" or name in (r"\iftrue", r"\iffalse")

    def conditional(self, is_negated: bool = False) -> None:
        """Carry out the conditional that is the current command."""
        if (truth := self._truth(self.command.text)) is None:
            self._leave_out(self.passed_over(r"\fi"))
        elif truth == is_negated:
            self.passed_over(r"\else", r"\fi")

    def braced_conditional(self) -> None:
        r"""Carry out \ifthenelse{\boolean{name}}{…}{…} and its like."""
        test, first, second = text_of(self.argument()), self.argument(), self.argument()
        found = re.fullmatch(BRACED_CONDITIONALS[self.command.text], test)
        if found and (switch := self.macros.get(rf"\if{found[1]}")):
            self.push(first if text_of(switch.body) == r"\iftrue" else second)
        else:
            self._leave_out([*first, *second])

    def optional_text(self, chosen: set[str]) -> None:
        r"""Carry out \opt{names}{…}, whose text is printed if one of the names has been `chosen`."""
        self.is_defining = True
        names, text = text_of(self.argument()).replace(" ", "").split(","), self.argument()
        if not chosen:
            self._leave_out(text)
        elif chosen.intersection(names):
            self.push(text)

    def passed_over(self, *ends: str) -> list[TexToken]:
        """Take the tokens up to one of the `ends` of this conditional, with any that are nested in it."""
        tokens, depth = list[TexToken](), 0
        while (token := self.need()).text not in ends or depth:
            # One that is being declared here is not yet a conditional.
            is_declared = [x.text for x in tokens[-2:] if not x.text.isspace()][-1:] == [r"\newif"]
            depth += (not is_declared and self.opens_conditional(token.text)) - (token.text == r"\fi")
            tokens.append(token)
        return tokens

    def _leave_out(self, tokens: Sequence[TexToken]) -> None:
        """Drop text that may or may not be printed, and forget the macros that it may define."""
        words = [token.text for token in tokens if token.text.strip() not in ("", "{", "*")]
        for command, name in pairwise([*words, ""]):
            if command in DEFINERS and name.startswith("\\"):
                self.define(name, None)
            elif (switch := rf"\if{re.sub('(true|false)$', '', command[1:])}") in self.switches:
                self.define(switch, None)
        # This mark keeps a formula around the conditional from being read without it.
        self.push([self.command._replace(text=r"\undecided", final=True)])
        if any(DISPLAY.fullmatch(x) or _INPUTS.fullmatch(x) for x in words) or "$$" in "".join(words):
            self.note_unread(f"only TeX can tell whether {self.command.text} holds, so its text was not read")

    def _truth(self, name: str) -> bool | None:
        match name[3:]:
            case "true" | "false":
                return name == r"\iftrue"
            case "defined":
                return self._has_meaning(self.need(blank=False).text)
            case "x":
                return self._are_alike(*self._two_tokens(expand=False))
            case "":
                first, second = self._two_tokens(expand=True)
                return None if first[0] == second[0] == "\\" else first == second
            case "num":
                left, sign = self._number(), self.need(blank=False)
                if left is not None and sign.text in _COMPARISONS:
                    return None if (right := self._number()) is None else _COMPARISONS[sign.text](left, right)
                self.put_back(sign)
        return None

    def _has_meaning(self, name: str) -> bool | None:
        """Tell whether a command is defined; None if engines and classes are told apart by it."""
        is_of_engine = re.search(r"@|^\\(?:pdf|XeTeX|directlua|lua|chapter$)", name)
        return self.is_defined(name) or (None if is_of_engine and name != r"\@undefined" else False)

    def _are_alike(self, first: str, second: str) -> bool | None:
        known = [self._has_meaning(x) if x[0] == "\\" and x != r"\empty" else True for x in (first, second)]
        if first == second or False in known:
            return first == second or (None if None in known else known[0] == known[1])
        macros = [self.macros.get(x) for x in (first, second)]
        if first[0] != "\\" or second[0] != "\\":
            return None if any(macros) else False
        return len({(text_of(x.body), len(x.ends)) for x in macros if x}) == 1 if all(macros) else None

    def _two_tokens(self, expand: bool) -> tuple[str, str]:
        """Take the two tokens that are compared. A blank counts, except after a command."""
        first = self._next_token(expand, blank=False).text
        return first, self._next_token(expand, blank=first[0] != "\\").text

    def _next_token(self, expand: bool, blank: bool) -> TexToken:
        """Take one character or command."""
        token = self.need(blank)
        while expand and not token.final and (macro := self.macros.get(token.text)):
            self.expand(macro)
            token = self.need()
        if token.text.isalpha() and token.text[1:]:
            self.put_back(token._replace(text=token.text[1:]))
            token = token._replace(text=token.text[0])
        return token

    def _number(self) -> int | None:
        """Take a whole number that is written out, perhaps by macros."""
        digits = ""
        while (token := self._next_token(expand=True, blank=bool(digits))).text.isdecimal():
            digits += token.text
        self.put_back(token)
        return int(digits) if 0 < len(digits) < 11 else None
