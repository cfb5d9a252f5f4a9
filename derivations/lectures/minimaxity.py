"""X is minimax."""

import sympy as sp

from symgm.claims.claim import All, Equal, Skipped
from symgm.formula.read import parse_matrix
from symgm.shrinkage.posteriors import minimax_limit

CASES = {
    "any Σ and M in two dimensions": ("[[s11,s12],[s12,s22]]", "[[m11,m12],[m12,m22]]"),
    "three dimensions": ("[[2,1,0],[1,3,1],[0,1,1]]", "[[1,0,1],[0,2,-1],[1,-1,4]]"),
}


def limit_is_trace(name: str, sigma: sp.Matrix, loss: sp.Matrix) -> Equal:
    return Equal(name, lambda: minimax_limit(sigma, loss), (sigma * loss).trace())


claims = [
    Skipped("minimax-lemma", "a general theorem about all rules and sequences of priors"),
    Skipped("minimax-X", "it compares X with all rules; it follows from the lemma and from minimax-limit"),
    All(
        "minimax-limit",
        [limit_is_trace(name, *map(parse_matrix, matrices)) for name, matrices in CASES.items()],
        instances=True,
        says="The Bayes risks under N(0, i²I) tend to tr(ΣM), the constant risk of X.",
    ),
    Skipped("admissible-n2", "a theorem that compares X with all rules; the lectures put off its proof"),
]
