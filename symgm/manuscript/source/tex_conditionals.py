"""TeX's conditionals. A branch is skipped if its condition is false, or cannot be decided."""

import operator
import re
from collections.abc import Sequence
from itertools import pairwise

from symgm.manuscript.source.tex_macros import DEFINERS, Macros
from symgm.manuscript.source.tex_tokens import DISPLAY, TexToken, listed, text_of

# The commands that take their branches in braces, and what names the switch within their first argument.
BRACED_CONDITIONALS = {
    r"\ifthenelse": r"\\boolean\{(\w+)\}",
    r"\iftoggle": r"(\w+)",
    r"\ifbool": r"(\w+)",
}
# Other commands with arguments that may or may not be carried out.
WITH_BRANCHES = re.compile(
    r"\\(?:If[A-Z]\w+|@if.+|patchcmd|not(?:toggle|bool|blank)"
    r"|if(?!defined$|csname$)(?:(?:un)?def|cs|str|blank|boolexp|num.|dim.)\w*)"
)
_NEEDS_FI = re.compile(
    r"\\if(?:true|false|x|cat|num|dim|odd|case|[vhm]mode|defined|csname|pdf(?:tex)?|\w+[tT]e[xX])?"
)
_COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_PRINTS = re.compile(rf"{DISPLAY.pattern}|\\(?:input|endinput|include|subfile|(?:sub)?import)")
_ENDS = (r"\fi", r"\repeat")


class Conditionals(Macros):
    """Decides conditionals, as far as the manuscript's own text does."""

    def opens_conditional(self, name: str) -> bool:
        r"""Tell whether this token, which has just been read, needs a \fi. Packages' tests take arguments."""
        if name in self.macros:
            return name in self.switches
        if not name.startswith(r"\if") or name == r"\iff" or name in BRACED_CONDITIONALS:
            return False
        return bool(_NEEDS_FI.fullmatch(name)) or not (WITH_BRANCHES.fullmatch(name) or self.peek() in "{[")

    def conditional(self, is_negated: bool = False) -> None:
        """Carry out the conditional that is the current command."""
        if (truth := self._truth(self.command.text)) is None:
            self.leave_out(self.passed_over())
        elif truth == is_negated:
            self.passed_over(r"\else")

    def branches(self) -> list[TexToken]:
        """Take all the groups in braces that come next."""
        tokens: list[TexToken] = []
        while self.peek() == "{":
            opening, self.is_defining = self.need(blank=False), True
            tokens += [opening, *self.until("}"), opening._replace(text="}")]
        return tokens

    def leave_out_displays(self) -> None:
        """Drop the arguments of a macro that is not expanded if they hold a display, since it may hide it."""
        if _prints(tokens := self.branches()):
            self.leave_out(tokens)
        elif tokens:
            self.push(tokens)

    def braced_conditional(self) -> None:
        r"""Carry out \ifthenelse{\boolean{name}}{…}{…} and its like."""
        test, first, second = text_of(self.argument()), self.argument(), self.argument()
        found = re.fullmatch(BRACED_CONDITIONALS[self.command.text], test)
        if found and (switch := self.macros.get(rf"\if{found[1]}")):
            self.push(first if text_of(switch.body) == r"\iftrue" else second)
        else:
            self.leave_out([*first, *second])

    def optional_text(self, chosen: set[str]) -> None:
        r"""Carry out \opt{names}{…}, whose text is printed if one of the names has been `chosen`."""
        self.is_defining = True
        names, text = listed(text_of(self.argument())), self.argument()
        if not chosen:
            self.leave_out(text)
        elif chosen & names:
            self.push(text)

    def passed_over(self, *ends: str) -> list[TexToken]:
        r"""Take the tokens up to this conditional's \fi or one of the `ends`, with any that are nested in it.

        One that is not closed within its braces is only being quoted, and then nothing is taken.
        """
        tokens, words, depth, braces = list[TexToken](), list[str](), 0, 0
        while braces >= 0 and (token := self.pop()):
            if token.text in (*_ENDS, *ends) and not depth:
                return tokens
            is_named = words[-1:] == [r"\newif"] or r"\let" in words[-2:]
            depth += (not is_named and self.opens_conditional(token.text)) - (token.text in _ENDS)
            braces += (token.text == "{") - (token.text == "}") if self.command.text != r"\iffalse" else 0
            tokens.append(token)
            words += [token.text] * (not token.text.isspace())
        if ends and braces >= 0:
            raise self.command.error(f"{self.command.text} is never closed by \\fi")
        self.push(tokens)
        return []

    def leave_out(self, tokens: Sequence[TexToken]) -> None:
        """Drop text that may or may not be printed, and forget the macros and switches that it may set."""
        words = [token.text for token in tokens if token.text.strip() not in ("", "{", "*")]
        for command, name in pairwise([*words, ""]):
            if command == r"\newif":
                self.switches.add(name)
            if command in DEFINERS and name.startswith("\\"):
                self.define(name, None)
            setter = re.fullmatch(r".(.*)(?:true|false)", command)  # as \drafttrue is of \ifdraft
            stems = [*(setter.groups() if setter else ()), *[name] * (command in DEFINERS)]
            for switch in {rf"\if{stem}" for stem in stems} & self.switches:
                self.define(switch, None)
        if r"\endinput" in words:
            self.end_file()
        # This mark keeps a formula around the conditional from being read without it.
        self.push([self.command._replace(text=r"\undecided", final=True)])
        if _prints(tokens):
            self.note_unread(f"only TeX can tell what {self.command.text} prints, so its text was not read")

    def _truth(self, name: str) -> bool | None:
        match name[3:]:
            case "true" | "false":
                return name == r"\iftrue"
            case "defined":
                return self.is_defined(self.need(blank=False).text)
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

    def _are_alike(self, first: str, second: str) -> bool | None:
        if {first, second} & {"{", "}", r"\csname"}:
            return None
        known = [self.is_defined(x) if x[0] == "\\" and x != r"\empty" else True for x in (first, second)]
        if first == second or False in known:
            return first == second or (None if None in known else known[0] == known[1])
        macros = [self.macros.get(x) for x in (first, second)]
        if first[0] != "\\" or second[0] != "\\":
            return None if any(macros) else False
        return len({(text_of(x.body), len(x.ends)) for x in macros if x}) == 1 if all(macros) else None

    def _two_tokens(self, expand: bool) -> tuple[str, str]:
        """Take the two tokens that are compared. A blank counts, except after a command."""
        first = self._next_token(expand, blank=False).text
        if (second := self._next_token(expand, blank=first[0] != "\\")).text == "}":
            self.put_back(second)
        return first, second.text

    def _next_token(self, expand: bool, blank: bool) -> TexToken:
        """Take one character or command."""
        token = self.need(blank)
        while expand and not token.final and (macro := self.macros.get(token.text)):
            self.expand(macro)
            token = self.need()
        return self.first_letter(token)

    def _number(self) -> int | None:
        """Take a whole number that is written out, perhaps by macros."""
        digits = ""
        while (token := self._next_token(expand=True, blank=bool(digits))).text.isdecimal():
            digits += token.text
        self.put_back(token)
        return int(digits) if 0 < len(digits) < 11 else None


def _prints(tokens: Sequence[TexToken]) -> bool:
    """Tell whether the tokens hold a display, or a command that may bring one."""
    texts = [token.text for token in tokens]
    return any(map(_PRINTS.fullmatch, texts)) or ("$", "$") in pairwise(texts)
