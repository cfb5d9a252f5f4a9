"""What is known of the names at one place in a manuscript."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from symgm.manuscript.notation.tree import Node

Shape = tuple[Node, Node]


@dataclass(frozen=True)
class Knowledge:
    """Names are given by their families, except that X is `random` or `identical` together with each Xᵢ."""

    ranges: tuple[Node, ...] = ()  # inequalities
    integers: frozenset[str] = frozenset()
    reals: frozenset[str] = frozenset()  # those that are said to have either sign
    scalars: frozenset[str] = frozenset()
    arrays: Mapping[str, str] = field(default_factory=dict)  # "vector" or "matrix"
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    symmetric: frozenset[str] = frozenset()
    indefinite: frozenset[str] = frozenset()  # those that are said to be symmetric, and no more
    asymmetric: frozenset[str] = frozenset()  # those whose description leaves no room for custom
    complex: frozenset[str] = frozenset()
    roles: Mapping[str, str] = field(default_factory=dict)  # of a law's parameters, such as "rate"
    random: frozenset[str] = frozenset()
    independent: tuple[frozenset[str], ...] = ()  # groups; an empty one speaks of whatever is at hand
    identical: frozenset[str] = frozenset()  # in their laws
    topics: frozenset[str] = frozenset()  # those of TOPICS that the text has mentioned


# The words that show each topic.
TOPICS = {
    "matrices": "matri[xc]",
    "continuous": r"continuous(?:ly)? (?:random|distrib|variable)|densit",
    "discrete": r"discrete|poisson|binomial|geometric|mass function|markov chain",
    "random effects": r"random (?:effect|intercept|slope)",
    "binary": r"binary|indicator|dummy|bernoulli|0 or 1",
    "projections": r"idempotent|projection|hat matrix",
    "weights": r"weighted (?:mean|average)",
    "normal": r"normal|gaussian",
    "digamma": "(?:di|tri|poly)gamma",
    "harmonic": "harmonic",
    "rising": "pochhammer|rising|hypergeometric",
    "Bessel": "bessel",
    "rate": r"\brate\b",
    "scale": r"\bscale\b",
    "congruences": "congruen|modulo",
}
