"""The record that holds all that is known of one function, and the register of those records."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sympy as sp
from flint import acb, arb
from sympy.core.function import ArgumentIndexError

from symgm.display import own_latex
from symgm.functions.balls.holonomic import HolonomicForm
from symgm.functions.engines import SIGNS, Enclosing, Number, Signs, inconclusive
from symgm.functions.exclusions import Criterion, Domain, Exclusion, Stated, domain_for, shape_of

WRITTEN_OUT = 60  # whole orders up to this are worth writing out in a proof
MOST_EXACT_TERMS = 1000  # of an exact value


class Recurrence(NamedTuple):
    """Σ weights[j]·F(v + j) = rest, where v is the argument at `position`."""

    position: int
    weights: tuple[sp.Expr, ...]
    rest: sp.Expr = sp.S.Zero


class Fusion(NamedTuple):
    """How the compiler brings a function in: `rewrite` gives a better form of a node of this class."""

    kind: type
    rewrite: Callable[[sp.Expr], sp.Expr | None]
    only_in_tables: bool = False  # which go on to another route wherever they get NaN


def everywhere(*_: sp.Basic) -> list[Exclusion]:
    """Return the domain of a function that has a value at all real arguments."""
    return []


@dataclass(frozen=True, eq=False, repr=False)
class Function:
    """What is known of one function. In the comments, `…` is its arguments: `ps`, the parameters, and then z.

    `shown(formula, ">")` tells whether formula > 0 is certain, and so for the other relations.
    """

    node: Any  # the SymPy class
    source: str  # where the definition and the conventions are found
    ball: Callable[..., arb]  # (…) holds every value on the balls; NaN if there is none or it cannot tell
    name: str  # as it is typed
    aliases: Sequence[str] = ()
    arities: Sequence[int] = (1,)
    typed: bool = True  # False if only SymPy or the compiler brings it in
    # When SymPy may rewrite a call: "small" if exact values of large arguments take for ever, "symbolic" if
    # it would decide constants in floating point, "never" if it brings in complex numbers or long formulas.
    rewrite: Literal["always", "small", "symbolic", "never"] = "never"
    mpmath: str | Callable[..., Any] = ""  # its name there, if that differs; or (context, …)

    # LaTeX. Without these it is \operatorname{name}.
    word: str = ""  # another word for that
    letter: str = ""  # as in Γ(x); with a final "_" the first argument is an index, as in K_n(x)
    fences: tuple[str, str] | None = None

    # Where it has a value. It is analytic in all its arguments outside the exclusions and the switches.
    domain: Callable[..., Sequence[Exclusion]] = everywhere  # (…)
    lenient: bool = False  # whether `ball` can be finite just outside the domain
    switches: Callable[..., Sequence[Stated]] | None = None  # (…) each says where it has a kink or a jump
    jumps: bool = False  # whether it is discontinuous there
    branch: Callable[..., Any] | None = None  # (sign, …) its value between switches, in any arithmetic

    # Formulas.
    definition: Callable[..., sp.Expr] | None = None  # (…) in simpler functions, which engines then work on
    # (…) gives tuples (formula, *criteria), for enclosures and for limits at singular points. Each formula is
    # the function where its criteria hold, and the first whose criteria are certain is used.
    representations: Callable[..., Sequence[tuple[Any, ...]]] | None = None
    derivative: Callable[..., sp.Expr] | None = None  # (…) in z, for an OwnNode; SymPy knows its own
    exact: Callable[..., sp.Expr | None] | None = None  # (…) a value at numbers, as a sum or a product
    expansion: Callable[..., sp.Expr | None] | None = None  # (Expansion, limit of z, …) near that limit
    fusion: Fusion | None = None

    # Proofs.
    identity: Callable[..., sp.Expr | None] | None = None  # (shown, …) takes the place of `definition`
    recurrence: Callable[..., Recurrence | None] | None = None  # (shown, v, …)
    sign: Callable[..., Signs] | None = None  # (signs, …); it may leave out 0 only where there is a value
    increasing_from: int | None = None  # where it is 0, if it increases strictly throughout
    bounds: Callable[..., Iterable[tuple[str, Any]]] | None = None  # (shown, …) pairs such as ("<", 1)
    # (shown, order, …) the same, but sharper and longer for each of the orders 0, 1, 2, …
    approximations: Callable[..., Iterable[tuple[str, sp.Expr]]] | None = None

    # Enclosures on a region. Each rule may raise Inconclusive.
    variables: Sequence[int] = (-1,)  # the places of the arguments that may vary there
    taylor: Callable[..., list[arb]] | None = None  # (ps, z, length) the coefficients, over all of the ball z
    on_box: Callable[..., acb] | None = None  # (ps, z) the analytic continuation, on a box within the domain
    # (ps, z) gives (rate, box) if the function is in exp(rate·z)·box there, or else None. Unlike `on_box`,
    # this can divide on a box over which the function grows by a large factor.
    detrended: Callable[..., tuple[arb, acb] | None] | None = None
    maclaurin: Callable[..., list[Number]] | None = None  # (ps, length) the exact coefficients at 0
    near_zero: Callable[..., Any] | None = None  # (ps, AsymptoticForm) as z → 0, if it is singular there
    far_out: Callable[..., Any] | None = None  # (ps, AsymptoticForm) as z → +∞, for z > 1
    far_left: Callable[..., Any] | None = None  # the same as z → −∞, for z < −1
    odd: bool = False  # then `far_out` serves for −∞ too
    amplitude: int | None = None  # a bound on its absolute value, if it has no limit at infinity
    across_switches: Callable[..., Enclosing] | None = None  # (Enclosing) where no one `branch` applies

    # Tables.
    equation: Callable[..., HolonomicForm | None] | None = None  # (ps) as balls
    at_many: Callable[..., list[arb] | None] | None = None  # (ps, zs) the balls, if there is a quicker way
    slow: bool = False  # whether `ball` costs so much that a few neighbors should share a Taylor polynomial

    def __call__(self, *args: Any) -> sp.Expr:
        """Return the node with these arguments, which SymPy does not rewrite."""
        return self.node(*args, evaluate=False)

    def coefficients(self, parameters: Sequence[Any], z: arb, length: int) -> list[arb]:
        """Return so many finite Taylor coefficients over the ball z, or raise Inconclusive."""
        found = self.taylor(*parameters, z, length) if self.taylor else inconclusive()
        return found if all(map(arb.is_finite, found)) else inconclusive()

    def domain_at(self, args: Sequence[Any]) -> Domain:
        """Return the domain, for arguments of this number and form."""
        return domain_for(self.domain, shape_of(args))

    def switches_at(self, args: Sequence[sp.Expr]) -> list[Criterion]:
        """Return the criteria, each of which means a kink or a jump."""
        return [Criterion(*switch) for switch in self.switches(*args)] if self.switches else []

    def smooth_if(self, args: Sequence[sp.Expr]) -> list[tuple[sp.Expr, str]] | None:
        """Return pairs (formula, relation to 0) that make it analytic in z; or None if signs cannot say."""
        criteria = self.domain_at(args).analytic_if(args) + [x.cleared() for x in self.switches_at(args)]
        pairs = [(x.gap, ">" if x.relation == "not in -N" else x.relation) for x in criteria]
        return pairs if all(relation in SIGNS for _, relation in pairs) else None


RECORDS: dict[type, Function] = {}  # all of them, by SymPy class
FUNCTIONS: dict[str, Function] = {}  # those that can be typed, by name
NAMES: dict[type, str] = {}  # their names, by SymPy class
ALIASES: dict[str, str] = {}  # their other names
LETTERS: dict[tuple[str, int], str] = {}  # their names, by their letter in LaTeX and number of arguments
FUSIONS: dict[type, Fusion] = {}  # by the class that each brings in


def define(node: Any, source: str, ball: Callable[..., arb], **facts: Any) -> Function:
    """Register and return the record of the SymPy class `node`. The `facts` are fields of Function."""
    if "derivative" in facts and not issubclass(node, OwnNode):
        raise TypeError(f"`derivative` is only for an OwnNode; SymPy differentiates {node.__name__} itself")
    function = RECORDS[node] = Function(node, source, ball, **{"name": node.__name__} | facts)
    if function.typed:
        FUNCTIONS[function.name], NAMES[node] = function, function.name
        ALIASES.update(dict.fromkeys(filter(None, (function.word, *function.aliases)), function.name))
    if function.letter:
        LETTERS.update({(function.letter, count): function.name for count in function.arities})
    if function.fusion:
        FUSIONS[node] = function.fusion
    return function


class OwnNode(sp.Function):
    """The base of the classes that SymPy lacks. It differentiates them by their records."""

    _latex = own_latex

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        derivative = RECORDS[type(self)].derivative
        if derivative is None or argindex != len(self.args):
            raise ArgumentIndexError(self, argindex)
        return derivative(*self.args)


def is_count(n: sp.Expr) -> bool:
    """Tell whether n is 0, 1, 2, …, and few enough terms for an exact value."""
    return bool(n.is_Integer and 0 <= n <= MOST_EXACT_TERMS)


def is_short_integer(n: sp.Expr) -> bool:
    """Tell whether n is a whole number that is worth writing out."""
    return bool(n.is_Integer and abs(n) <= WRITTEN_OUT)
