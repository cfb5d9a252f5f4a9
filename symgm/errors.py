"""The ways in which symgm declines to answer, and the wording for a fault of its own."""


class InputError(ValueError):
    """The input is wrong. The message names the cause and the place (exit status 2)."""


class Unreachable(Exception):
    """The input is fine, but the answer could not be computed or decided (exit status 3)."""


class Undefined(Unreachable):
    """The value certainly does not exist as a real number."""


class Divergent(Undefined):
    """An integral, a sum or a limit certainly does not converge."""


class OnlyEstimated(Unreachable):
    """A proven value was asked for, and only an estimate could be had."""


class OutOfTime(Unreachable):
    """A limit on time or memory ended the computation."""


def internal_fault(error: Exception) -> str:
    """One short line about an exception that symgm did not expect (exit status 3)."""
    if isinstance(error, MemoryError | RecursionError):
        return "this is too large to compute"
    detail = " ".join(str(error).split())
    cause = f"{type(error).__name__}: {detail[:120]}{'…' * (len(detail) > 120)}".removesuffix(": ")
    return f"a fault in symgm itself, not in the input ({cause})"
