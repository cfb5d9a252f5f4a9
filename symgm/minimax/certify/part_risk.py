"""What one atom or mass function adds to a rule's risk, for all the members in a cell of a block's range.

Let D be the risk at a state, less p. A mass function f is taken up to some K, beyond which D is at most a
small c. Its mass is 1, so it adds at most c + Σ f·(D − c). That sum is finite, and so analytic in the
parameters; `strides` shortens it.

Where the laws in a cell differ much, that is of no use. But each slice of their mass lies between two
`Quantiles`, where D is at most its maximum.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.literal import put
from symgm.laws.law import Mass, Part, T, log_derivative
from symgm.minimax.bayes.atoms import FEW_TERMS
from symgm.minimax.bayes.discrete_gauss import Stride, TooManyTerms, strides
from symgm.minimax.bayes.marginals import balls
from symgm.minimax.bayes.risk_function import RuleRisk
from symgm.minimax.bayes.staged_formulas import Separated
from symgm.minimax.certify.quantile_bounds import Quantiles
from symgm.minimax.members.axes import Sides, inverted, spanned, unbounded, widened
from symgm.minimax.members.extreme_points import Block
from symgm.numeric.models.arithmetic import UNIT_INTERVAL, Inconclusive
from symgm.numeric.models.exact_constants import ball
from symgm.precision import working_precision

MOST_WRITTEN = 1000


@dataclass
class Row:
    """A node of the sum. The `risk` there is kept, unless the state moves."""

    count: arb
    place: arb
    constants: list[arb]
    risk: arb | None = None


class Listing(NamedTuple):
    """The nodes, c, the error of the rule, and the further bits that the last nodes need."""

    rows: list[Row]
    beyond: arb = arb(0)
    error: arb = arb(0)
    bits: int = 0


def _written_out(f: sp.Expr) -> sp.Expr:
    """With short sums term by term, as in a normalizing constant, so that boxes can bound them."""
    for node in f.atoms(sp.harmonic, sp.Sum):
        k = sp.Dummy()
        whole = sp.Sum(k ** -node.args[-1], (k, 1, node.args[0])) if isinstance(node, sp.harmonic) else node
        (k, low, high), *others = whole.limits
        is_short = low.is_Integer and high.is_Integer and high - low < MOST_WRITTEN
        if is_short and node.free_symbols and not others:
            terms = (put(whole.function, {k: sp.Integer(j)}) for j in range(low, high + 1))
            f = put(f, {node: sp.Add(*terms)})
    return f


class Portion:
    """The part's mean of D; its weight is left to the caller. `spend` is told of the work that is done."""

    def __init__(self, risk: RuleRisk, block: Block, part: Part, spend: Callable[[int], None]) -> None:
        self.risk, self.block, self.part, self.spend = risk, block, part, spend
        self.symbols = tuple(axis.symbol for axis in block.axes)
        self.f = _written_out(part.f) if isinstance(part, Mass) else sp.S.One
        self.state = state = sp.together(risk.kernel.state(part.value))
        if isinstance(part, Mass) and sp.Tuple(part.low, part.high).free_symbols:
            raise NotComputed("the ends of a law range")
        self.reshapes, self.moves = (bool(x.free_symbols - {T}) for x in (self.f, state))
        self.often = self.moves and (isinstance(part, Mass) or len(self.symbols) > 1)
        self.terms = Separated(sp.Tuple(self.f, state), self.symbols)
        self._rows: dict[Any, list[Row]] = {}
        self._listings: dict[Sides, Listing] = {}
        self._atom = Listing([Row(arb(1), arb(0), [])])

    def value(
        self, listing: Listing, values: Sequence[arb], bound: Callable[[arb], arb] | None = None
    ) -> arb:
        """At the axes' `values`; or with a `bound` on D, as a function of T, in place of D."""
        with working_precision(ctx.prec + listing.bits):
            term = self.terms.at(values)
            pairs = [term(row.constants) for row in listing.rows]
        total, risk = listing.beyond + listing.error, self.risk.table if self.often else self.risk
        for row, (f, state) in zip(listing.rows, pairs, strict=True):
            if self.moves or row.risk is None:
                row.risk = bound(row.place) if bound else risk(state)
                self.spend(50 if self.often else self.risk.cost)
            total += row.count * f * (row.risk - listing.beyond)
        self.spend(10 * len(pairs))
        return total

    def size(self, listing: Listing, regions: Sequence[acb]) -> arb:
        """A bound on the value at complex parameters. Inconclusive or NaN if it may not be analytic there."""
        self.spend(100 * len(listing.rows))
        with working_precision(ctx.prec + listing.bits):
            height, total = self._heights(regions), listing.beyond + listing.error
            for row in listing.rows:
                f, state = height(row.place, row.constants)
                risk = self.risk.most * self.risk.kernel.growth(state) + 1
                total += row.count * f * (risk + listing.beyond)
        return total

    def _heights(self, regions: Sequence[acb]) -> Callable[[arb, list[arb]], tuple[arb, acb]]:
        """A bound on |f|, and the state. Boxes miss what cancels in a narrow law, but the score sees it."""
        term, centre = self.terms.on(regions), self.terms.at([z.real.mid() for z in regions])
        score, reaches = None, balls((z - z.mid()).abs_upper() for z in regions)
        with suppress(*NO_VALUE):
            score = self._score.on(regions) if self.reshapes else None

        def height(place: arb, constants: list[arb]) -> tuple[arb, acb]:
            f, state = term(constants)
            size = f.abs_upper()
            if score and size.is_finite() and size > 16 * (middle := abs(centre(constants)[0])):
                with suppress(Inconclusive):
                    slopes = balls(x.abs_upper() for x in score(self._score.constants(place)))
                    size = min(size, (middle * (slopes @ reaches).exp()).abs_upper())
            return size, state

        return height

    @cached_property
    def _score(self) -> Separated:
        return Separated(sp.Tuple(*(log_derivative(self.f, x) for x in self.symbols)), self.symbols)

    def listing(self, sides: Sides) -> Listing:
        """Inconclusive if a smaller cell is needed. The cell must be finite, if the mass function varies."""
        if not isinstance(self.part, Mass):
            return self._atom
        if not self.reshapes:
            key = sides if self.moves else ()
            if key not in self._listings:
                self._listings[key] = self._crossed(self.part, sides, ((fmpq(1, 2),) * 2,) * len(sides))
            return self._listings[key]
        try:
            return self._crossed(self.part, sides, sides)
        except TooManyTerms as error:  # which is final if it is so for one law too
            self._crossed(self.part, sides, tuple(((a + b) / 2,) * 2 for a, b in sides))
            raise Inconclusive from error

    def _crossed(self, part: Mass, sides: Sides, shapes: Sides) -> Listing:
        """Until the mass that is left hardly matters at the corners of `shapes`, the cell for f."""
        risk, p, heights = self.risk, self.risk.kernel.p, self._heights(widened(shapes, arb(0)))

        def height(k: arb) -> arb:
            self.spend(2000)
            if not (f := heights(k, self.terms.constants(k))[0]) < 2**12:
                raise Inconclusive
            return f * (risk.complex_most + risk.exposure) / p

        places = (self.block.point(list(map(arb, corner)), risk.bits) for corner in set(product(*shapes)))
        corners = [self.terms.at(list(point.values())) for point in places]
        rows, error, left = list[Row](), arb(0), balls([1] * len(corners))
        point = dict(zip(self.symbols, spanned(shapes), strict=True))
        for stride in strides(part, point, p, height, risk.bits + 9):
            with working_precision(ctx.prec + (bits := abs(stride.end).bit_length())):
                rows, error = rows + (own := self._nodes(stride)), error + p * stride.error
                left -= [sum(row.count * term(row.constants)[0] for row in own) for term in corners]
            beyond = risk.beyond(self._states(sides, stride.end)[1])
            least, most = (extreme(x.lower() for x in left) for extreme in (min, max))
            if most * beyond < p * arb(2) ** (-risk.bits - 4) + error:
                return Listing(rows, beyond, error, bits)
            if len(rows) > FEW_TERMS and most > max(least * 2**20, arb(2) ** -10):
                raise Inconclusive  # the laws differ too much to share their nodes
        return Listing(rows, arb(0), error, bits)

    def _nodes(self, stride: Stride) -> list[Row]:
        self.spend(30 * len(stride.places))
        if (key := (stride.start, stride.end, len(stride.places))) not in self._rows:
            constants = map(self.terms.constants, stride.places)
            self._rows[key] = list(map(Row, stride.counts, stride.places, constants))
        return self._rows[key]

    def _state(self, sides: Sides, k: arb) -> arb:
        """A ball that holds the states at T = k."""
        far, point = unbounded(sides), {T: k, **dict(zip(self.symbols, spanned(sides), strict=True))}
        u = ball(inverted(self.state, self.symbols, far), point)
        if not u.is_finite() and k.is_integer():  # as for 0·∞
            state = put(self.state, {T: sp.Integer(int(k.unique_fmpz()))})
            u = ball(inverted(state, self.symbols, far), point)
        return u if u.is_finite() else UNIT_INTERVAL

    def _states(self, sides: Sides, k: arb | int) -> tuple[arb, arb]:
        u = self._state(sides, arb(k))
        return max(u.lower(), arb(0)), min(u.upper(), arb(1))

    def rough(self, sides: Sides, depth: int) -> arb:
        """A ball whose top bounds the value. It is taken the more carefully, the deeper the cell lies."""
        fine = arb(2) ** (-8 - depth)

        def bound(k: arb) -> arb:
            if isinstance(self.part, Mass):
                return self.risk.worst(*self._states(sides, k), fine)
            return self.risk(self._state(sides, k))

        if not self.reshapes:
            return self.value(self.listing(sides), spanned(sides), bound if self.moves else None)
        if not depth:  # the whole range seldom needs it
            return arb.nan()
        total, share, allowed = arb(0), arb(0.5), self.risk.unit
        while share * self.risk.highest > allowed:  # slices of the mass, from the median outwards
            share /= 2
            for below, above in ((share, 2 * share), (1 - 2 * share, 1 - share)):
                first, last = self._order.between(sides, below, above)
                least = arb(0) if last is None else self._states(sides, last)[0]
                enough = allowed / share if least > 0 else max(allowed / share, fine)
                total += share * self.risk.worst(least, self._states(sides, first)[1], enough)
                self.spend(2000)
            allowed = max(total.abs_lower() * fine, self.risk.unit)
        return total + 2 * share * self.risk.highest

    @cached_property
    def _order(self) -> Quantiles:
        assert isinstance(self.part, Mass)
        return Quantiles(self.part, self.block.axes, self.risk.bits + 24)
