"""Respelling a cell's number with a decimal point and a plain minus, and with every digit as printed."""

import re

DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
NUMERAL = re.compile(r"[-+]?([0-9.,]*[0-9][.,]?)(?:[eE][-+]?[0-9]+)?")
GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^\d{mark}]\d*)?") for mark in ",."}
_SPACED = re.compile(r"([-+] ?)?(\d{1,3}([ '’]\d{3})+|\d*)([.,](\d{3} |\d{5} )*\d*)?(e[-+]?\d+)?")
_EXPONENT = re.compile(r"(?<=[\d.,])(?:[dDE]| ?(?:[×·*x]|\\times) ?10\^)\{?([-+]?\d+)\}?$")
_GUARDED = re.compile(r"""^'|^="(.*)"$|^\$([^a-z]*|[-\d.]+ ?\\times ?10\^[-{}\d]+)\$$""")
_FRACTION = r"[-+]?{0} ?/ ?{0}".format(r"(?!0[0-9])[0-9]+(?:\.[0-9]+)?")  # but 01/02 is a date
_FORMULA = re.compile(r"[*^√∞]|[^\W\deE]|(?<![\d. ])[eE]|[^\d. ] +[eE]")  # any letter but an exponent's
PLAIN_SIGNS = str.maketrans(
    "−–‐‑－\u00a0\u2009\u202f０１２３４５６７８９．", "-----   0123456789.", "\u200b\u200e\u200f\ufeff"
)


def respelt(cell: str) -> str:
    """Return the cell with plain signs and exponent, and without spaces, a spreadsheet's guard or dollars."""
    if DECIMAL.fullmatch(cell):
        return cell
    text = _EXPONENT.sub(r"e\1", _GUARDED.sub(r"\1\2", cell.translate(PLAIN_SIGNS).strip()))
    return re.sub(r"[ '’]", "", text) if _SPACED.fullmatch(text) else text


def decimal_mark_of(text: str) -> str | None:
    """Return the decimal mark of a number that can be read in one way only, such as 0,125 or 1,234.5."""
    if not (match := NUMERAL.fullmatch(text)):
        return None
    marks = re.sub(r"\d", "", match[1])
    if len(marks) > 1:
        return marks[-1] if marks[0] != marks[-1] else "." if marks[0] == "," else ","
    return marks if marks and not GROUPED[marks].fullmatch(match[1]) else None


def with_point(text: str, mark: str | None, whole: bool) -> str:
    """Return a respelt cell as a DECIMAL, a fraction or a formula, or raise ValueError with what is wrong.

    `mark` is the table's decimal mark, if known. In a column of `whole` numbers, 1.234 may be a thousand.
    """
    if not text:
        raise ValueError("is empty; fill it in or delete the row, or begin a note with “Note:”")
    if re.fullmatch(r"\([\d.,]+\)", text):
        raise ValueError(f"is “{text}”, which may or may not be negative; drop the brackets")
    if not (match := NUMERAL.fullmatch(text)):
        if re.fullmatch(_FRACTION, text) or _FORMULA.search(text):
            return text
        hint = "; it may be a date or a range, or lack its exponent's e" * any(map(str.isdigit, text))
        raise ValueError(f"is “{text[:60]}”, which is not one number{hint}")
    group = "." if mark == "," else ","
    lone_point = group == "." and not whole and re.fullmatch(r"\d+\.\d+", match[1])
    if group in text and (lone_point or not (mark and GROUPED[group].fullmatch(match[1]))):
        advice = "write all numbers with one decimal mark, and no thousands mark"
        raise ValueError(f"is “{text}”, where “{group}” may mark decimals or thousands; {advice}")
    return without_grouping(text, mark)


def without_grouping(text: str, mark: str | None) -> str:
    """Return the number without thousands marks, and with a point for its decimal `mark`."""
    return text.replace("." if mark == "," else ",", "").replace(",", ".")
