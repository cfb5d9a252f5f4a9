"""The moment classes, and the classes of bounded priors.

A moment class consists of the mixtures of a curve of extreme laws, with at most one constraint on the mean.
By Jensen's inequality it has one `best` member, which maximizes E f(τ) for every concave increasing f.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import sympy as sp

from symgm.laws.law import Atom, Density, Part

Z = sp.Dummy("z", real=True)
_HALF, _ONE, _ZERO = sp.S.Half, sp.S.One, sp.S.Zero


@dataclass(frozen=True)
class MomentClass(Part):
    """All mixtures over `low` ≤ Z ≤ `high` of the law with the parts `extreme`, with Eτ ≤ `most`.

    The best member is the extreme law at Z = `best`. An extreme part's scale may be 0 or negative.
    """

    extreme: tuple[Part, ...]
    low: sp.Expr
    high: sp.Expr
    best: sp.Expr
    most: sp.Expr = sp.oo

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> Self:
        return replace(super().subs(values), extreme=tuple(part.subs(values) for part in self.extreme))

    def moved(self, scale: sp.Expr, shift: sp.Expr) -> Self:
        most = self.most if self.most == sp.oo else shift + scale * self.most
        return replace(self, extreme=tuple(part.moved(scale, shift) for part in self.extreme), most=most)

    def at(self, z: sp.Expr) -> tuple[Part, ...]:
        """Return the parts of the extreme law at Z = z, weighted by the class's own weight."""
        parts = [replace(part, weight=part.weight * self.weight).subs({Z: z}) for part in self.extreme]
        return tuple(Atom(weight=x.weight, shift=x.shift) if x.scale == 0 else x for x in parts)


def _symmetric(a: sp.Expr, b: sp.Expr) -> MomentClass:
    pair = tuple(Atom(weight=_HALF, shift=(a + b) / 2 + side * Z) for side in (-1, 1))
    return MomentClass(pair, _ZERO, (b - a) / 2, _ZERO)


def _symmetric_unimodal(a: sp.Expr, b: sp.Expr) -> MomentClass:
    return MomentClass((Density(_HALF, -_ONE, _ONE, shift=(a + b) / 2, scale=Z),), _ZERO, (b - a) / 2, _ZERO)


def _unimodal(c: sp.Expr, t0: sp.Expr) -> MomentClass:
    """Return the laws of c + U·Z (Khinchine's theorem). E f(c + U·z) is concave and increasing in z."""
    return MomentClass((Density(_ONE, _ZERO, _ONE, shift=c, scale=Z),), -c, sp.oo, 2 * (t0 - c), t0)


@dataclass(frozen=True)
class Bounded(Part):
    """All priors on θ with ‖θ‖ ≤ `radius`, or only the symmetric unimodal ones on [−radius, radius]."""

    radius: sp.Expr
    unimodal: bool


# Each class's parameters, their domain, and what makes it.
CLASSES: dict[str, tuple[str, str, Callable[..., Part]]] = {
    "MeanAtMost": ("t0", "t0 > 0", lambda t0: MomentClass((Atom(shift=Z),), _ZERO, sp.oo, t0, t0)),
    "Between": ("a b", "0 <= a <= b", lambda a, b: MomentClass((Atom(shift=Z),), a, b, b)),
    "Symmetric": ("a b", "0 <= a <= b", _symmetric),
    "SymmetricUnimodal": ("a b", "0 <= a <= b", _symmetric_unimodal),
    "Unimodal": ("c t0", "c >= 0, t0 >= c/2, t0 > 0", _unimodal),
    "Bounded": ("m", "m > 0", lambda m: Bounded(m, False)),
    "BoundedUnimodal": ("m", "m > 0", lambda m: Bounded(m, True)),
}
