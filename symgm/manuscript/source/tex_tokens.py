"""TeX's tokens, and the stack of files and macro bodies from which they are read."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from symgm.errors import InputError

MAX_NESTING = 200  # of macros and files
SPARE_TOKENS, GROWTH = 300_000, 20  # macros may produce the first, plus the second per token of source
DIRECTIVE, UNREAD = "%symgm:", "%unread:"  # the prefixes of symgm's own tokens

DISPLAY = re.compile(
    r"\\\[|\\begin\{(equation|displaymath|align|alignat|flalign|gather|multline|(?:IEEE)?eqnarray"
    r"|dmath|empheq)\*?\}"
)
_TOKEN = re.compile(
    r"(?P<verbatim>\\begin\{(?P<name>[vV]erbatim\*?|comment|lstlisting|minted|alltt|S(?:in|out)put)\}"
    r"(?s:.*?)(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^a-zA-Z*{\[]).*?(?P=mark)|\\(?:url|href)\{[^{}\n]*\})"
    r"|%+[ \t]*symgm[ \t]*:(?P<directive>.*)|(?P<comment>%.*\n?[ \t]*)"
    r"|\\(?:begin|end)\s*\{[a-zA-Z]+\*?\}|\\[a-zA-Z@]+|\\(?s:.)|#+[1-9]|\s+|[a-zA-Z]+|."
)


class TexToken(NamedTuple):
    """Letters in a row are one token, and so is \\begin{name}. A `final` token is not expanded."""

    text: str
    file: str
    line: int
    final: bool = False

    def error(self, cause: str) -> InputError:
        """Return an error that names this token's file and line."""
        return InputError(f"{self.file}:{self.line}: {cause}")


def text_of(tokens: Sequence[TexToken]) -> str:
    """Return the tokens as source text."""
    text = "".join(token.text + "\0" * bool(re.match(r"\\[a-zA-Z]+$", token.text)) for token in tokens)
    return re.sub("\0(?=[a-zA-Z])", " ", text).replace("\0", "").strip()


def listed(text: str) -> set[str]:
    """Return the names of a list with commas, such as a package's options."""
    return {name.strip() for name in text.split(",")} - {""}


def scan(text: str, file: str, line: int = 1) -> Iterator[TexToken]:
    """Yield the tokens of a text that begins at this line, without its comments."""
    for match in _TOKEN.finditer(text):
        if match["directive"] is not None:
            yield TexToken(DIRECTIVE + match["directive"].strip(), file, line)
        elif match[0].isspace() or match["verbatim"]:
            yield TexToken("\n\n" if match[0].count("\n") > 1 else " ", file, line)
        elif not match["comment"]:
            yield TexToken(match[0] if len(match[0]) == 2 else "".join(match[0].split()), file, line)
        line += match[0].count("\n")


class TokenStack:
    """Reads tokens from files and macro bodies, as TeX does (Knuth, The TeXbook, chapter 20)."""

    def __init__(self) -> None:
        self.frames: list[tuple[list[TexToken], Path | None]] = []  # what is still to be read, each reversed
        self.tokens_left, self.seen = SPARE_TOKENS, set[Path]()
        self.command = TexToken("", "", 1)  # the one being carried out
        self.is_defining = False  # whether its arguments may end a display that they do not begin

    def push_file(self, tokens: Sequence[TexToken], path: Path) -> None:
        """Put a file's tokens in front of all that is still to be read."""
        if any(file == path for _, file in self.frames):
            raise self.command.error(f"{path.name} inputs itself")
        if path not in self.seen:
            self.seen.add(path)
            self.tokens_left += GROWTH * len(tokens)
        self.push(tokens, path)

    def end_file(self) -> None:
        """Read no more of the innermost file than the rest of this line."""
        for tokens in [tokens for tokens, file in self.frames if file][-1:]:
            tokens[:] = [token for token in tokens if token.line == self.command.line]

    def scanned(self, text: str, final: bool = False) -> list[TexToken]:
        """Return a text's tokens, as if they stood where the command does."""
        return [token._replace(final=final) for token in scan(text, self.command.file, self.command.line)]

    def note_unread(self, reason: str) -> None:
        """Insert a token that reports why some text was not read here."""
        self.push([self.command._replace(text=UNREAD + reason)])

    def pop(self) -> TexToken | None:
        """Take the next token, or None at the end of all."""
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

    def peek(self) -> str:
        """Return the next token that is not blank, without taking it; or a blank, at the end of all."""
        texts = (token.text for tokens, _ in reversed(self.frames) for token in reversed(tokens))
        return next((text for text in texts if not text.isspace()), " ")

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
            if ends_display and not self.is_defining and opening not in text_of(tokens):
                self.put_back(token)  # a brace is missing, which should cost only this display
                return [token._replace(text="{"), *tokens]
            depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        return tokens

    def argument(self) -> list[TexToken]:
        """Take one token, or what a pair of braces holds."""
        token = self.first_letter(self.need(blank=False))
        return self.until("}") if token.text == "{" else [token]

    def first_letter(self, token: TexToken) -> TexToken:
        """Cut a word that was just taken down to its first letter, and put back the rest."""
        if token.text.isalpha() and len(token.text) > 1:
            self.put_back(token._replace(text=token.text[1:]))
            return token._replace(text=token.text[0])
        return token

    def optional(self) -> list[TexToken] | None:
        """Take what a pair of square brackets holds, if one comes next."""
        return self.until("]") if self.take("[") else None
