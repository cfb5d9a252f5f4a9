"""The function and the range of an integral, a sum or the like, in the form that the methods work on."""

import sympy as sp

from symgm.budget import spend
from symgm.formula.derivatives import differentiated
from symgm.formula.literal import collected, literal, replaced
from symgm.functions.engines import is_integer
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.cost import rewriting_cost
from symgm.numeric.models.exact_constants import constant
from symgm.numeric.route import Balls, require_no_hidden_jumps

SHORT_SUM = 200  # an inner sum of so many terms is written out


def operands(node: sp.Expr, point: Balls) -> tuple[Piece, sp.Symbol]:
    """Return the node's function on its outermost range, and a variable that is not in the point."""
    *inner, limits = node.limits
    expr = node.func(node.function, *inner) if inner else node.function
    spend(2 * rewriting_cost(expr))
    expr, (x, low, high) = collected(expr), limits
    is_discrete = isinstance(node, sp.Sum | sp.Product)
    if x in point:  # the name is also free, in a limit
        x = sp.Dummy(x.name, real=True)
        expr = replaced(expr, {limits[0]: x})
    if not is_discrete:
        expr = collected(written_out(expr, x, point))
    if not is_discrete or sp.Tuple(low, high).has(sp.oo, -sp.oo):
        require_no_hidden_jumps(expr, x)
    if isinstance(node, sp.Integral):  # so that the derivatives' kinks are found
        expr = differentiated(expr)
    return Piece(expr, low, high), x


def written_out(node: sp.Basic, x: sp.Symbol, point: Balls, most: int = SHORT_SUM) -> sp.Basic:
    """Write out the sums and products that depend on x and have at most `most` terms, so that kinks show."""
    if x not in node.free_symbols or not is_costly(node):
        return node
    if not is_enclosed(node):
        return literal(node.func, [written_out(arg, x, point, most) for arg in node.args])
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        k, *ends = node.limits[0]
        if sp.Tuple(*ends).free_symbols <= point.keys():
            a, b = (constant(end, point) for end in ends)
            if is_integer(a) and is_integer(b) and -1 <= b - a <= most:
                spend(int(b - a + 1) * rewriting_cost(node.function))
                terms = [replaced(node.function, {k: sp.Integer(j)}) for j in range(int(a), int(b) + 1)]
                terms = [written_out(term, x, point, most // len(terms)) for term in terms]
                return literal(sp.Add if isinstance(node, sp.Sum) else sp.Mul, terms)
    return node
