"""The ways in which symgm declines to answer, and the wording for a fault of its own."""


class InputError(ValueError):
    """The input is wrong. The message names the cause and the place (exit status 2)."""


class Unreachable(Exception):
    """The input is fine, but there is no answer (exit status 3).

    Its three kinds are NotComputed, Undefined and OutOfTime. Only code that reports to the user catches it.
    """


class NotComputed(Unreachable):
    """No method gave the answer, and the same would happen on every machine."""


class OnlyEstimated(NotComputed):
    """A proven value was asked for, and only an estimate could be had."""


class OutOfWork(NotComputed):
    """A computation used up the work that it was allowed."""


class TooLarge(NotComputed, OverflowError):
    """An exact number would have too many digits. A reader reports that as an InputError."""


class Undefined(Unreachable):
    """The value certainly does not exist as a real number."""


class Divergent(Undefined):
    """An integral, a sum or a limit certainly does not converge."""


class OutOfTime(Unreachable):
    """The outer stop on time or memory ended the computation. That says nothing of the mathematics."""


# What code catches in order to try something else. OutOfTime is left out, since it depends on the machine.
NO_VALUE = (NotComputed, Undefined)


def internal_fault(error: Exception) -> str:
    """One short line about an exception that symgm did not expect (exit status 3)."""
    if isinstance(error, MemoryError | RecursionError):
        return "this is too large to compute"
    detail = " ".join(str(error).split())
    cause = f"{type(error).__name__}: {detail[:120]}{'…' * (len(detail) > 120)}".removesuffix(": ")
    return f"a fault in symgm itself, not in the input ({cause})"
