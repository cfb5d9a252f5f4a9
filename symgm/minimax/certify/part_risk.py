"""Bounds on what one atom or mass function adds to a rule's risk, for all parameters in a box.

Let D(u) be the rule's risk given the hyperparameter u, minus the dimension p. The part adds Σ f(k)·D(uₖ),
where f is its mass function, and both f and uₖ may depend on the parameters. Beyond some k, D is at most a
small c. As the total mass is 1, the part adds at most c + Σ f·(D − c), summed up to there. That sum is finite
and so analytic in the parameters, and discrete Gauss quadrature shortens it. Where the laws in the box differ
much, each slice of their mass is instead placed between two quantiles, and charged the largest D there.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.literal import put, simplified
from symgm.functions.engines import UNIT_INTERVAL, Inconclusive
from symgm.laws.law import Mass, Part, T, log_derivative
from symgm.minimax.bayes.arrays import Function, balls
from symgm.minimax.bayes.atoms import FEW_TERMS
from symgm.minimax.bayes.discrete_gauss import SumPanel, TooManyTerms, sum_panels
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.bayes.staged_formulas import StagedFormulas
from symgm.minimax.certify.quantile_bounds import QuantileBounds
from symgm.minimax.members import axes
from symgm.minimax.members.axes import BoundedBox, ParameterBox, bounded
from symgm.minimax.members.extreme_points import TermGroup
from symgm.numeric.calculus.operands import written_out
from symgm.numeric.models.exact_constants import rationals
from symgm.precision import working_precision

MAX_WRITTEN = 1000  # terms of a sum within f, such as a normalizing constant, that are written out
LOOSEST_MASS = 2**12  # a box on which the bound on f is larger must be halved
UNLIKE_TAILS, NOTABLE_TAIL = 2**20, 2.0**-10  # so must one whose laws' tails differ by this factor and mass


@dataclass
class SumNode:
    """A node of the sum, with the subexpressions in T there. D is kept in `risk` if u does not vary."""

    weight: arb
    t: arb
    in_t: list[arb]
    risk: arb | None = None


class TruncatedSum(NamedTuple):
    """The nodes, the bound c beyond them, the quadrature's error, and the further bits that they need."""

    nodes: list[SumNode]
    tail: arb = arb(0)
    error: arb = arb(0)
    bits: int = 0


class PartRisk:
    """The mean of D under one part of a group. The part's weight is left to the caller."""

    def __init__(self, risk: ExcessRisk, group: TermGroup, part: Part) -> None:
        self.risk, self.group, self.part = risk, group, part
        self.symbols = tuple(axis.symbol for axis in group.axes)
        self.f, self.u = sp.S.One, sp.together(risk.base.hyperparameter(part.value))
        if isinstance(part, Mass):
            if sp.Tuple(part.low, part.high).free_symbols:
                raise NotComputed("the ends of a law range")
            short = (x for x in part.f.atoms(sp.harmonic) if x.args[0] in range(MAX_WRITTEN + 1))
            self.f = put(part.f, {x: x.rewrite(sp.Sum) for x in short if x.free_symbols})
            for x in (T, *self.symbols):  # complex balls cannot bound a Sum
                self.f = simplified(written_out(self.f, x, {}, MAX_WRITTEN))
        self.f_varies, self.u_varies = (bool(x.free_symbols - {T}) for x in (self.f, self.u))
        self.interpolates = self.u_varies and (isinstance(part, Mass) or len(self.symbols) > 1)
        self.f_and_u = StagedFormulas(sp.Tuple(self.f, self.u), self.symbols)
        self._nodes: dict[tuple[int, int, int], list[SumNode]] = {}
        self._sums: dict[ParameterBox, TruncatedSum] = {}
        self._atom = TruncatedSum([SumNode(arb(1), arb(0), [])])

    def value(self, terms: TruncatedSum, values: Sequence[arb], bound: Function | None = None) -> arb:
        """Return c + Σ f·(D − c) at the axes' `values`. A `bound`, as a function of T, may stand for D."""
        with working_precision(ctx.prec + terms.bits):
            pairs = list(map(self.f_and_u.at(values), (node.in_t for node in terms.nodes)))
        total, risk = terms.tail + terms.error, self.risk.interpolated if self.interpolates else self.risk
        for node, (f, u) in zip(terms.nodes, pairs, strict=True):
            if self.u_varies or node.risk is None:
                node.risk = bound(node.t) if bound else risk(u)
                spend(50 if self.interpolates else len(self.risk.rule.x))
            total += node.weight * f * (node.risk - terms.tail)
        spend(10 * len(pairs))
        return total

    def size(self, terms: TruncatedSum, regions: Sequence[acb]) -> arb:
        """Bound |value| for complex parameters. If it may not be analytic, give NaN or raise Inconclusive."""
        spend(100 * len(terms.nodes))
        with working_precision(ctx.prec + terms.bits):
            enclose, total = self._on_regions(regions), terms.tail + terms.error
            for node in terms.nodes:
                f, u = enclose(node.t, node.in_t)
                risk = self.risk.size_bound * self.risk.base.complex_u_factor(u) + 1
                total += node.weight * f * (risk + terms.tail)
        return total

    def _on_regions(self, regions: Sequence[acb]) -> Callable[[arb, list[arb]], tuple[arb, acb]]:
        """Return a function from T, and its subexpressions, to a bound on |f| and a ball for u."""
        on_regions, at_centre = self.f_and_u.on(regions), self.f_and_u.at([z.real.mid() for z in regions])
        score, radii = None, balls((z - z.mid()).abs_upper() for z in regions)
        with suppress(*NO_VALUE):
            score = self._score.on(regions) if self.f_varies else None

        def enclose(t: arb, in_t: list[arb]) -> tuple[arb, acb]:
            f, u = on_regions(in_t)
            size = f.abs_upper()
            # Balls miss what cancels in a narrow law, but the mean value theorem for log f does not.
            if score and size.is_finite() and size > 16 * (middle := abs(at_centre(in_t)[0])):
                with suppress(Inconclusive):
                    slopes = balls(x.abs_upper() for x in score(self._score.at_t(t)))
                    size = min(size, (middle * arb(slopes @ radii).exp()).abs_upper())
            return size, u

        return enclose

    @cached_property
    def _score(self) -> StagedFormulas:
        return StagedFormulas(sp.Tuple(*(log_derivative(self.f, x) for x in self.symbols)), self.symbols)

    def truncated_sum(self, box: ParameterBox) -> TruncatedSum:
        """Return nodes that serve all parameters in the box, or raise Inconclusive if it is too large."""
        if not isinstance(self.part, Mass):
            return self._atom
        if not self.f_varies:
            if (key := box if self.u_varies else ()) not in self._sums:
                self._sums[key] = self._truncate(self.part, box, ((fmpq(1, 2), fmpq(1, 2)),) * len(box))
            return self._sums[key]
        try:
            return self._truncate(self.part, box, bounded(box))
        except TooManyTerms as error:  # which is final if it is raised for a single law too
            self._truncate(self.part, box, axes.centre_of(bounded(box)))
            raise Inconclusive from error

    def _truncate(self, part: Mass, u_box: ParameterBox, f_box: BoundedBox) -> TruncatedSum:
        """Take panels until the tail is negligible at each corner of `f_box`, in which f's parameters lie."""
        risk, p, enclose = self.risk, self.risk.base.p, self._on_regions(axes.complex_balls(f_box, arb(0)))

        def summand_bound(k: arb) -> arb:
            spend(2000)
            if not (f := enclose(k, self.f_and_u.at_t(k))[0]) < LOOSEST_MASS:
                raise Inconclusive
            return f * (risk.complex_bound + risk.tail_factor) / p

        points = (self.group.point(corner, risk.bits) for corner in set(product(*f_box)))
        corners = [self.f_and_u.at(list(point.values())) for point in points]
        nodes, error, masses_left = list[SumNode](), arb(0), balls([1] * len(corners))
        point = dict(zip(self.symbols, axes.real_balls(f_box), strict=True))
        for panel in sum_panels(part, point, p, summand_bound, risk.bits + 9):
            with working_precision(ctx.prec + (bits := abs(panel.stop).bit_length())):
                nodes, error = nodes + (own := self._nodes_of(panel)), error + p * panel.error
                masses_left -= balls(sum(x.weight * corner(x.in_t)[0] for x in own) for corner in corners)
            tail = risk.tail_bound(self._u_range(u_box, panel.stop)[1])
            least, most = (extreme(x.lower() for x in masses_left) for extreme in (min, max))
            if most * tail < p * arb(2) ** (-risk.bits - 4) + error:
                return TruncatedSum(nodes, tail, error, bits)
            if len(nodes) > FEW_TERMS and most > least * UNLIKE_TAILS and most > NOTABLE_TAIL:
                raise Inconclusive
        return TruncatedSum(nodes, arb(0), error, bits)

    def _nodes_of(self, panel: SumPanel) -> list[SumNode]:
        spend(30 * len(panel.nodes))
        if (key := (panel.start, panel.stop, len(panel.nodes))) not in self._nodes:
            in_t = map(self.f_and_u.at_t, panel.nodes)
            self._nodes[key] = list(map(SumNode, panel.weights, panel.nodes, in_t))
        return self._nodes[key]

    def _u_ball(self, box: ParameterBox, k: arb) -> arb:
        """Return a ball that holds u at T = k, for all parameters in the box."""
        u = axes.ball_on(self.u, self.symbols, box, {T: k})
        if not u.is_finite() and k.is_integer():  # as for 0·∞
            u = axes.ball_on(put(self.u, rationals({T: k})), self.symbols, box, {T: k})
        return u if u.is_finite() else UNIT_INTERVAL

    def _u_range(self, box: ParameterBox, k: arb | int) -> tuple[arb, arb]:
        u = self._u_ball(box, arb(k))
        return max(u.lower(), arb(0)), min(u.upper(), arb(1))

    def crude_bound(self, box: ParameterBox, depth: int) -> arb:
        """Return a ball whose upper end bounds the mean on the box, the finer the greater its `depth`."""
        risk, tolerance = self.risk, arb(2) ** (-8 - depth)

        def bound(k: arb) -> arb:
            is_sum = isinstance(self.part, Mass)
            return risk.maximum(*self._u_range(box, k), tolerance) if is_sum else risk(self._u_ball(box, k))

        if not self.f_varies:
            return self.value(self.truncated_sum(box), axes.real_balls(box), bound if self.u_varies else None)
        if not depth:  # the whole range can often be interpolated, and the quantiles are costly
            return arb.nan()
        total, share, allowed = arb(0), arb(0.5), risk.unit
        while share * risk.uniform_bound > allowed:  # slices of the mass, from the median outwards
            share /= 2
            for below, above in ((share, 2 * share), (1 - 2 * share, 1 - share)):
                first, last = self._quantiles.between(box, below, above)
                least = arb(0) if last is None else self._u_range(box, last)[0]
                enough = allowed / share if least > 0 else max(allowed / share, tolerance)
                total += share * risk.maximum(least, self._u_range(box, first)[1], enough)
                spend(2000)
            allowed = max(total.abs_lower() * tolerance, risk.unit)
        return total + 2 * share * risk.uniform_bound

    @cached_property
    def _quantiles(self) -> QuantileBounds:
        assert isinstance(self.part, Mass)
        return QuantileBounds(self.part, self.group.axes, self.risk.bits + 24)
