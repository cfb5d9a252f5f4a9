"""Giving a general claim its shapes, with other names as arrays where the likely ones do not fit."""

from collections import deque
from functools import partial
from itertools import combinations, pairwise

import sympy as sp

from symgm.errors import InputError
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import SQUARE, GeneralClaim, Link, Shape
from symgm.formula.general.meaning.arrays import Arrays
from symgm.formula.general.meaning.shapes import ONE, Mismatch, Shapes
from symgm.formula.general.nodes import DOT, Element, Subscripted, Use, is_capital, parts, uses_in
from symgm.formula.general.write import general_text
from symgm.formula.literal import literal, replaced
from symgm.formula.symbols import symbol

MAX_READINGS = 200  # choices of the undeclared names that are arrays; the first that fits is taken


def with_shapes(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which each array has a shape, or raise InputError at the first mismatch."""
    arrays, mismatches = Arrays(claim), list[Mismatch]()
    queue, seen = deque([frozenset(arrays.found)]), set[frozenset[Use]]()
    while queue and len(seen) < MAX_READINGS:
        if (found := queue.popleft()) in seen:
            continue
        seen.add(found)
        try:
            return _Attempt(claim, found).shaped()
        except Mismatch as mismatch:
            mismatches.append(mismatch)
            uses = (use for use in dict.fromkeys(uses_in(mismatch.node)) if not use.name.is_Dummy)
            doubtful = (use for use in uses if use not in arrays.certain | arrays.numbers)
            queue += [found ^ {use} for use in sorted(doubtful, key=found.__contains__)]
    raise InputError(str(mismatches[0]))


class _Attempt:
    """One attempt to give a claim shapes, in which just these uses of names are `arrays`."""

    def __init__(self, claim: GeneralClaim, arrays: frozenset[Use]) -> None:
        self.claim, self.where, self.arrays = claim, claim.where, arrays
        self.shapes = Shapes({symbol("t"), symbol("H")} - claim.where.ranged)
        self.unsaid: list[sp.Dummy] = []  # the upper limits of sums that were written without any

    def shaped(self) -> GeneralClaim:
        shapes, claim = self.shapes, self.claim.changed(self._with_dimensions)
        names = {use.name for use in self.arrays} & claim.formulas.free_symbols | claim.arrays
        shapes.of_names = {name: self._shape(name) for name in sorted(names, key=str)}
        for (left, right), operator in zip(pairwise(claim.sides), claim.operators, strict=True):
            self._compare(Link(left, operator, right), is_claimed=True)
        for link in claim.where.links:
            self._compare(link, is_claimed=False)
        for x, law in claim.where.laws:
            self._follow(x, law)
        of_one_order = sorted((x for x in claim.names("matrix") if not self.where.kind(x).shape), key=str)
        for a, b in combinations(of_one_order, 2):
            shapes.unify(shapes.of_names[a][0], shapes.of_names[b][0])
        self._tie_identities(claim)
        claim = claim.changed(self._with_meaning_of_bars)
        known = {x: shapes.known(x) for x in shapes.equal}
        unsaid = self._unsaid_limits(claim)

        def settled(formula: sp.Basic) -> sp.Basic:
            return replaced(replaced(formula, known), unsaid)

        kinds, with_entries = {}, {node.args[0] for node in parts(claim.formulas, Element)}
        for name, shape in shapes.of_names.items():
            kind, (rows, columns) = self.where.kind(name), map(settled, shape)
            word = "vector" if columns == 1 and "matrix" not in kind.words else "matrix"
            kind = kind._replace(words=kind.words - {"data"}) if name in with_entries else kind
            kinds[name] = kind.and_also(word, shape=(rows, columns))
        return claim.changed(settled).with_kinds(kinds)

    def _shape(self, name: sp.Symbol) -> Shape:
        words, shape = self.where.kind(name)
        if shape:
            if shape[0] != shape[1] and (square := words & SQUARE - {"orthogonal"}):
                raise InputError(f"{name} is {min(square)}, so it must be square")
            self.shapes.long |= sp.Tuple(*shape).atoms(sp.Dummy)  # from an earlier interpretation
            return shape
        plain = symbol(name.name.removesuffix("_star"))
        if (
            plain != name
            and is_capital(name)
            and self.where.is_undeclared(name)
            and Use(plain) in self.arrays
        ):
            raise InputError(f"is the star of {name} a transpose? Write \\top, or say “{name} matrix”")
        rows = self.shapes.new(is_long=True)
        if "matrix" in words:
            return rows, rows
        return rows, self.shapes.new() if is_capital(name) and not words & {"vector", "function"} else ONE

    def _with_dimensions(self, node: sp.Basic) -> sp.Basic:
        """Return the formula in which each I, 1 and sum has a dimension, and arrays' entries are Elements."""
        if node.is_Symbol and Use(node) in self.arrays and self.where.is_identity(node):
            order = node.name[1:].lstrip("_")
            written = sp.Integer(order) if order.isdigit() else symbol(order)
            return nodes.Identity(written if order else self.shapes.new(is_long=True))
        if node == DOT:
            self.unsaid.append(self.shapes.new())
            return self.unsaid[-1]
        if node == nodes.Ones():
            return nodes.Ones(self.shapes.new(is_long=True))
        if isinstance(node, Subscripted):
            array, indices = self._array_of(node), map(self._with_dimensions, node.args[1:])
            return Subscripted(node.args[0], *indices) if array is None else Element(array, *indices)
        return literal(node.func, [self._with_dimensions(arg) for arg in node.args]) if node.args else node

    def _array_of(self, node: Subscripted) -> sp.Symbol | None:
        """Return the array of which the node is an entry, as aᵢⱼ is of A; or None for a member of data."""
        name, count, text = node.args[0], len(node.args) - 1, partial(general_text, node)
        kind, capital = self.where.kind(name), symbol(name.name.capitalize())
        is_undeclared = self.where.is_undeclared(name)
        has_capital = Use(capital) in self.arrays and Use(capital) in uses_in(sp.Tuple(*self.claim.sides))
        if Use(name, True) in self.arrays:
            if is_undeclared and has_capital:
                raise InputError(f"is {text()} a row or a column of {capital}? Give it another letter")
            if is_undeclared and name.name == "e":
                raise InputError(f"is {text()} a unit vector? Write entries, or say “e_i vector”")
            return None
        if Use(name) in self.arrays and not kind.words & {"iid", "independent"}:
            return None if kind.is_array and count != 1 + ("matrix" in kind.words) else name
        is_entry = is_undeclared and count == 2 and Use(capital) in self.arrays and capital != name
        return capital if is_entry and not self.where.is_identity(capital) else None

    def _tie_identities(self, claim: GeneralClaim) -> None:
        """Give an I that stands alone, as in tr(I), the order of the claim's square matrices or vectors."""
        known = self.shapes.known
        shapes = [(known(rows), known(columns)) for rows, columns in self.shapes.of_names.values()]
        dimensions = {x for shape in shapes for x in shape} - {ONE}
        orders = {rows for rows, columns in shapes if rows == columns} or dimensions
        for node in parts(claim.formulas, (nodes.Identity, nodes.Ones)):
            if orders and known(node.args[0]).is_Dummy and known(node.args[0]) not in dimensions:
                if len(orders) > 1:
                    raise InputError("of which order is I or 1 here? Write it, as in I_n or ones(n)")
                self.shapes.unify(node.args[0], *orders)

    def _with_meaning_of_bars(self, node: sp.Basic) -> sp.Basic:
        """Return the formula in which |A| is a determinant and |x| a norm, and a plain ‖A‖ is marked."""
        args = [self._with_meaning_of_bars(arg) for arg in node.args]
        shape = self.shapes.within_bars.get(node, (ONE, ONE))
        rows, columns = map(self.shapes.known, shape)
        if isinstance(node, nodes.Norm) and 1 not in (rows, columns) and not args[1:]:
            return nodes.Norm(*args, nodes.UNSAID_NORM)
        if isinstance(node, sp.Abs) and 1 not in (rows, columns):
            self.shapes.require(node, shape, shape[::-1], "{} is not square")
            return nodes.Det(*args)
        if isinstance(node, sp.Abs) and rows != columns:
            return nodes.Norm(*args)
        return node if tuple(args) == node.args else literal(node.func, args)

    def _compare(self, link: Link, is_claimed: bool) -> None:
        if link.operator[0] not in "<>":
            self.shapes.alike(link.sides, "{} is compared with {}")
        elif is_claimed:
            self.shapes.number(*link.sides, within=link.sides)
        else:
            # A condition may bound each entry of a vector.
            lengths = [self.shapes.known(self.shapes.column(link.sides, side)) for side in link.sides]
            if ONE not in lengths:
                self.shapes.alike(link.sides, "{} is compared with {}")

    def _follow(self, x: sp.Expr, law: sp.Expr) -> None:
        shapes, within = self.shapes, sp.Tuple(x, law)
        if isinstance(x, Element):
            raise InputError(f"{x.args[0]} is an array; give it one law as a whole, as in X ~ N(mu, I)")
        if getattr(law, "name", "") == "N" and len(law.args) == 2:
            length, (mean, variance) = shapes.column(within, x), map(shapes.of, law.args)
            shapes.require(within, mean, (length, ONE), "the mean is {}, and the variable {}")
            shapes.require(within, variance, (length, length), "the variance is {}, and not {}")
        else:
            shapes.number(x, law, within=within)

    def _unsaid_limits(self, claim: GeneralClaim) -> dict[sp.Expr, sp.Expr]:
        """Return the n up to which sums without limits run, unless they run through an array's entries."""
        known = self.shapes.known
        dimensions = {known(x) for shape in self.shapes.of_names.values() for x in shape}
        if not (unsaid := {x for x in map(known, self.unsaid) if x.is_Dummy} - dimensions):
            return {}
        stated = {node.limits[0][2] for node in parts(claim.formulas, nodes.OVER_INDICES)} - set(self.unsaid)
        is_simple = len(claim.names("data")) < 2 and all(
            not x.args[2:] for x in parts(claim.formulas, Subscripted)
        )
        rivals = sp.Tuple(*claim.sides).free_symbols & set(map(symbol, "nN" if is_simple else "nNmMkK"))
        ends = {end for end in stated if end.is_Symbol} or rivals or {symbol("n")}
        if len(ends) > 1 or not (stated or min(ends).name in "nN"):
            raise InputError("how many terms has each sum or mean? Write its limits, or \\bar x_n")
        return dict.fromkeys(unsaid, min(ends))
