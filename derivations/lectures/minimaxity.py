"""X is minimax."""

from symgm.claims.kinds import All, Equal, Skipped
from symgm.formula.read import parse_matrix
from symgm.shrinkage.tweedie import minimax_limit

sigma, loss = map(parse_matrix, ("[[s11,s12],[s12,s22]]", "[[m11,m12],[m12,m22]]"))

claims = [
    Skipped("minimax-lemma", "a general theorem about all rules and sequences of priors"),
    Skipped("minimax-X", "it compares X with all rules; it follows from the lemma and from minimax-limit"),
    All(
        "minimax-limit",
        [Equal("any Σ and M in two dimensions", lambda: minimax_limit(sigma, loss), (sigma * loss).trace())],
        instances=True,
        says="The Bayes risks under N(0, i²I) tend to tr(ΣM), the constant risk of X.",
    ),
    Skipped("admissible-n2", "a theorem that compares X with all rules; the lectures put off its proof"),
]
