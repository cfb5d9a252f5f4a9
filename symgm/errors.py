"""The two ways in which symgm declines to answer."""


class InputError(ValueError):
    """The input is wrong. The message names the cause and the place (exit status 2)."""


class Unreachable(Exception):
    """The input is fine, but the answer could not be computed or decided (exit status 3)."""


class Undefined(Unreachable):
    """The value certainly does not exist as a real number."""


class Divergent(Undefined):
    """An integral, a sum or a limit certainly does not converge."""


class OutOfTime(Unreachable):
    """A limit on time or memory ended the computation."""
